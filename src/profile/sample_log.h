/* Every sample with its own time, for the HTML report's views of time and of requests.
 *
 * The log has a limit. Beyond it the series with the most samples is thinned by threshold sampling: a sample
 * that weighs less than the series' threshold is kept with a chance in proportion to its weight, and then
 * stands for the threshold. So sums over any time stay unbiased, and long waits and runs stay exact. The chance
 * comes from a hash of the sample, so the same input gives the same log. */
#pragma once

#include "profile/series.h"

typedef enum {
    LOGGED_RUNNING,
    LOGGED_AT_LOCK,
    LOGGED_AT_SOCKET,
    LOGGED_AT_FILE,
    LOGGED_ASLEEP,    /* its stack may say for what */
    LOGGED_IN_NATIVE, /* running, unless its stack says otherwise */
} LoggedState;

enum { MOST_LOGGED_COUNT = (1 << 21) - 1 };

/* A wait or a call that lasts for `length`, or else `count` samples at even steps over that length. */
typedef struct {
    uint64_t start, total;
    uint64_t identity; /* of its thread, which `thread` lacks if that is a group */
    float length;
    uint32_t stack, thread;
    unsigned count : 21;
    unsigned kind : 5, rank : 2; /* its series; KIND_NONE for the JDK's waits that are in none */
    unsigned state : 3, is_interval : 1;
} LoggedSample;

_Static_assert(KIND_COUNT <= 1 << 5 && MOST_SERIES_OF_A_KIND <= 1 << 2,
               "a LoggedSample has room for its series");

/* A zeroed one is empty. */
typedef struct {
    Buffer samples; /* when finished, by series, thread and start */
    size_t most;    /* 0 for as many as the limit on memory and the size of a page allow */
    double thresholds[KIND_COUNT][MOST_SERIES_OF_A_KIND];
} SampleLog;

/* With its time, thread and stack yet to be set. */
LoggedSample logged_sample_of(SeriesKey series, Weight weight);

size_t sample_log_most_bytes(void);

/* This sets `samples.failed` if memory runs out. */
void sample_log_add(SampleLog *log, LoggedSample sample);

void sample_log_finish(SampleLog *log);

typedef struct {
    const LoggedSample *next, *end;
} LoggedSampleRange;

LoggedSampleRange sample_log_series(const SampleLog *log, SeriesKey series);

/* How many like it a sample stands for; 1 unless its series was thinned. */
double sample_log_scale(const SampleLog *log, const LoggedSample *sample);
