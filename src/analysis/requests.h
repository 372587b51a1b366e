/* Groups requests by name, and describes how long those of one name took. */
#pragma once

#include "analysis/excess.h"

/* The requests of one name, shortest first. */
typedef struct {
    const Request *requests;
    size_t count;
    double total; /* of their lengths */
} RequestGroup;

/* Fills an empty buffer with RequestGroups, the greatest total first. Returns how many there are, but no more
 * than `most` unless that is 0. */
size_t request_groups_find(const Profile *profile, uint64_t most, Buffer *groups);

uint64_t request_group_percentile(const RequestGroup *group, size_t percent);

typedef struct {
    RequestSlice slow;    /* the slowest hundredth, and at least one */
    RequestSlice typical; /* the faster nine tenths */
    double slow_mean, typical_mean;
    /* The slowest took little longer than the others. Then it is the time of all that is explained, against no
     * baseline; else that of the slow against the typical. */
    bool is_uniform;
    RequestSlice explained, baseline;
} RequestSplit;

RequestSplit request_group_split(const RequestGroup *group);

typedef struct {
    uint64_t below; /* nanoseconds: 1, 2 or 5 times a power of ten */
    size_t count;
} HistogramBin;

/* Steps through a histogram of the lengths. Start with `done` and `bin` zeroed. False after the last bin. */
bool request_group_next_bin(const RequestGroup *group, size_t *done, HistogramBin *bin);
