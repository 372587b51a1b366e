/* Finds the allocation sites whose live objects keep growing, from snapshot to snapshot of the heap. */
#pragma once

#include "profile/profile.h"

/* The snapshots are split into so many periods, so that it takes as many to see growth. */
enum { LEAK_PERIODS = 4, LEAK_CHART_POINTS = 24 };

typedef struct {
    AllocationSite site;
    uint64_t bytes, objects;           /* in the latest snapshot */
    uint64_t gain, period;             /* bytes, in so many nanoseconds */
    uint64_t oldest;                   /* nanoseconds of age */
    uint64_t chart[LEAK_CHART_POINTS]; /* its bytes, at even steps in time */
} GrowingSite;

typedef struct {
    Buffer sites;     /* GrowingSite, fastest first */
    size_t snapshots; /* the most that any process has */
    bool has_enough_objects;
    uint64_t heap_used; /* bytes, of all objects at the end; 0 if unknown */
} Leaks;

/* Free the sites. Their buffer fails if memory runs out. */
Leaks leaks_find(const Profile *profile, const Series *series);

uint64_t growing_site_bytes_a_minute(const GrowingSite *site);
