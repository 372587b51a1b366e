/* The kinds of sample, and the events that each can come from.
 * Two series of one kind measure the same thing twice, so they are never added together. */
#pragma once

#include "options/options.h"

/* Within a kind, the most trusted first. */
typedef enum {
    SERIES_CPU_TIME,
    SERIES_EXECUTION,
    SERIES_DATADOG_CPU,
    SERIES_COLLAPSED,
    SERIES_WALL,
    SERIES_DATADOG_WALL,
    SERIES_TLAB,
    SERIES_ALLOCATION_SAMPLE,
    SERIES_DATADOG_ALLOCATION,
    SERIES_LIVE,
    SERIES_DATADOG_LIVE,
    SERIES_LOCK,
    SERIES_HOLDERS,
    SERIES_TRACE,
    SERIES_COUNTED,
    SERIES_NATIVE,
    SERIES_COUNT,
} SeriesId;

typedef struct {
    KindId kind;
    const char *source; /* the event types, with a plus sign between them */
} SeriesFacts;

extern const SeriesFacts series_facts[SERIES_COUNT];

/* How an event type becomes samples. Members are named as for types_member; NULL names none. */
typedef struct {
    const char *event;
    SeriesId series;
    const char *count;  /* else one */
    const char *total;  /* else the count times the interval */
    const char *factor; /* of the total */
    const char *leaf;   /* a class to put on top of the stack */
} SampleRule;

/* NULL if the type's events are no samples. */
const SampleRule *series_rule_for(Text event);

static inline const Kind *series_kind(SeriesId series) {
    return &kind_table[series_facts[series].kind];
}
