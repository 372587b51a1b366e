/* A series is the samples of one kind that come from one source, added up by stack, thread and time.
 * The table of kinds says which sources there are; a profile has a Series for each one that it has met. */
#pragma once

#include "base/interner.h"
#include "kinds/kinds.h"
#include "profile/confidence.h"

/* Where a series is in the table of kinds. The kind is KIND_NONE if a lookup found none. */
typedef struct {
    KindId kind;
    unsigned rank; /* in the kind's list of series */
} SeriesKey;

/* Samples with the same stack, thread and slot of time are added up in one bucket. */
typedef struct {
    uint32_t stack, thread;
    uint64_t slot; /* the time, shifted right by Profile.slot_shift */
} Bucket;

/* A number of samples, and what they stand for in the kind's unit. */
typedef struct {
    uint64_t count, total;
} Weight;

/* Whether a stack is that of an idle pool thread, or of one of the JVM's own threads. See idleness.h. */
typedef enum { IDLE_NOT, IDLE_POOL, IDLE_JVM, IDLE_COUNT } Idleness;

/* What the JDK's recorder was set to leave out, without weighing the rest any more. */
typedef struct {
    uint64_t threshold; /* of shorter waits or calls */
    bool has_rate_limit;
} JdkLimits;

enum { LONGEST_TYPE_NAME = 256 };

typedef struct Series {
    struct Series *next; /* in the profile's list */
    SeriesKey key;
    const Kind *kind;
    const SeriesRule *rule;
    SeriesRule narrowed; /* these two are for series_narrow */
    char type_name[LONGEST_TYPE_NAME];

    Interner buckets;
    Buffer weights;       /* one for each bucket */
    Buffer first_buckets; /* uint32_t for each stack */
    Weight sum;
    uint64_t events;                        /* before any filter */
    JdkLimits limits;                       /* the tightest of any recording */
    bool lacks_total;                       /* because some recording does not give its interval */
    uint64_t bases[BASIS_COUNT], unaudited; /* samples by their Basis, in our own recordings */
    uint64_t idle[IDLE_COUNT], running;     /* wall-clock samples or nanoseconds of waits, hidden or not */

    /* If it samples calls or perf events instead of time: their name, as a string of the profile, and how many
     * make a sample. Both can be 0. */
    uint32_t counted;
    uint64_t counted_period;
} Series;

/* The rule for an event type, and its series; NULL if its events are not samples. `key` may be NULL. */
const EventRule *series_rule_for(Text event, SeriesKey *key);

/* Whether its events are waits or calls, which last for a time. */
static inline bool rule_is_of_intervals(const EventRule *rule) {
    return rule->total && strcmp(rule->total, "duration") == 0;
}

/* The first series that has this event type or this `source`. */
SeriesKey series_key_of(const char *source);

/* Whether `--source` would pick it by this name. */
bool series_is_from(const Series *series, const char *source);

/* Names the series after the one event type that it is read from. */
void series_narrow(Series *series, Text type);

static inline bool series_key_equals(SeriesKey a, SeriesKey b) {
    return a.kind == b.kind && a.rank == b.rank;
}

static inline Weight series_weight(const Series *series, uint32_t bucket) {
    return BUFFER_ITEMS(&series->weights, Weight)[bucket - 1];
}

static inline const char *series_title(const Series *series) {
    return series->rule->title ? series->rule->title : series->kind->title;
}

/* Whether shares are taken of the totals; else of the counts. */
static inline bool series_goes_by_total(const Series *series) {
    return !series->lacks_total && series->sum.total > 0;
}

/* The unit of that weight: "nanoseconds", "bytes", "samples", or the kind's `unit_name`. */
const char *series_unit(const Series *series);

/* What each sample weighs if all weigh the same, else 0. The series must have samples. */
uint64_t series_common_weight(const Series *series);

/* Adds the samples to their marks. Returns how many have one. */
uint64_t series_count_marks(const Series *series, uint64_t counts[MARK_COUNT]);
