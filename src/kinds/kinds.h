/* The kinds of sample, and the one table that describes them.
 *
 * A kind is what a profile measures: CPU time, allocation, waits for locks. Its row gives its options, its line
 * in the ledger, the JFR events that it is read from, and its names in each output. The option parser, the
 * agent's pipeline, the reader and the outputs go by the rows and name no kind. The code that records a kind is
 * a Source, in src/agent/sources/. docs/extending.md says how to add one. */
#pragma once

#include "base/quantity.h"

/* `push` stores these numbers in its journals, so add a kind at the end. Tabs and lists follow this order, but
 * no code may compare two kinds by it. */
typedef enum {
    KIND_NONE,
    KIND_CPU,
    KIND_WALL,
    KIND_ALLOC,
    KIND_LIVE,
    KIND_LOCK,
    KIND_HOLDERS,
    KIND_TRACE,
    KIND_COUNTED,
    KIND_NATIVE,
    KIND_SPAN,
    KIND_EXCEPTIONS,
    KIND_REQUESTS,
    KIND_TTSP,
    KIND_NATIVE_MEMORY,
    KIND_NATIVE_LEAK,
    KIND_NATIVE_LOCK,
    KIND_IO,
    KIND_PINNED,
    KIND_OTHER,
    KIND_COUNT,
} KindId;

#define FOR_EACH_KIND(id) for (KindId id = KIND_NONE + 1; (id) < KIND_COUNT; (id)++)

#define LEAST_INTERVAL (100 * MICROSECOND)
#define USUAL_CPU_INTERVAL (10 * MILLISECOND)

/* The option, named as the kind is, that turns its recording on. */
typedef struct {
    const char *help;   /* NULL if there is no such option */
    const char *values; /* as in "[TIME]" if it takes an interval; NULL for a switch */
    QuantityKind quantity;
    uint64_t usual, least, most; /* intervals. An interval of 0 asks for every event */
    uint64_t in_all;             /* its interval under `all`, or 1 for a switch; 0 if `all` leaves it out */
    KindId needs;                /* a kind that is turned on with it */
    uint64_t
        implies[KIND_COUNT]; /* the intervals of others that are turned on too, but that it can do without */
} KindOption;

/* Its line in the ledger, which says what was recorded and what was lost. */
typedef struct {
    const char *title;     /* NULL if it has none */
    const char *subject;   /* as in "12% of SUBJECT was lost" */
    QuantityKind unit;     /* of its weights */
    const char *adjective; /* as in "no ADJECTIVE sample was lost"; NULL if the kind's name will do */
} KindLedgerLine;

/* How the events of one JFR type become samples. A field is named as in "a|b": the first that the type has. */
typedef struct {
    const char *event;
    const char *count;         /* the number of samples in the event; without it, one */
    const char *total;         /* without it, the count times the interval, or for QUANTITY_COUNT the count */
    const char *total_if_zero; /* read in place of a total of 0 */
    const char *factor;        /* multiplies the total */
    const char *leaf;          /* a class to put on top of the stack */
    /* It follows a standard event that has no field for a weight, and adds to that sample's total. */
    bool is_supplement;
    /* The stack may have been taken inside the leaf class's constructor. Drops the frames above the `new`. */
    bool drops_constructors;
    /* As in "java/lang/Error". An event whose top frame is a constructor of this class repeats another event,
     * and is left out. */
    const char *duplicate_in_constructor_of;
} EventRule;

enum { MOST_SERIES_OF_A_KIND = 4, MOST_EVENTS_OF_A_SERIES = 5 };

/* One way in which recordings measure a kind. The event types of a series are added together. Two series
 * measure the same thing twice, so they never are. */
typedef struct {
    const char *source; /* its name in outputs and for `--source`: usually its event types, joined by '+' */
    EventRule events[MOST_EVENTS_OF_A_SERIES];
    const char *title, *description; /* in place of the kind's title and of `source`, in text for people */
    bool
        is_divisible; /* its event types are different things, so `--source` takes only the one that it names */
} SeriesRule;

/* Which kind is shown if the user picks none: the highest priority, and among equals the most events. */
typedef enum { PRIORITY_LOW, PRIORITY_NORMAL, PRIORITY_LIKE_CPU, PRIORITY_CPU } KindPriority;

/* Its names in pprof and OTLP, and how `push` treats it. */
typedef struct {
    const char *count_type, *total_type; /* the sample types of its counts and of its totals */
    const char *period_type;             /* OTLP's, for a period that is not a time */
    bool never_pushed;
    bool pushed_as_count; /* Pyroscope multiplies these samples by their period itself */
    bool must_be_pushed;  /* `push` fails if the back end can't show it */
} KindExport;

typedef struct {
    const char *name;  /* in options, JSON and the ledger's events */
    const char *title; /* of its tab */
    const char *noun;  /* for its samples */
    QuantityKind unit; /* of a profile's totals: QUANTITY_DURATION, QUANTITY_SIZE or QUANTITY_COUNT */
    bool by_clock;     /* samples are an interval apart, so their number is as good as their total */

    KindOption record;
    const char *choose_help; /* of the option that picks it from a recording; NULL if there is none */
    KindLedgerLine ledger;

    SeriesRule series[MOST_SERIES_OF_A_KIND]; /* the most trusted first; none if it has no stacks */
    KindExport export;
    KindPriority priority;
    const char *unit_name;  /* for QUANTITY_COUNT: what its totals are numbers of, in the plural */
    KindId derived_from;    /* it shows that kind's time again, by thread; never the default, nor in `info` */
    KindId stands_in_for;   /* it is shown if that kind is asked for and absent */
    bool is_snapshot;       /* an amount at one instant, so `diff` does not divide it by the duration */
    bool has_thread_states; /* its samples are of running, sleeping and idle threads alike */
    bool has_idle_waits;    /* its totals include the time that idle threads wait for work */
    bool lists_app_methods; /* its top frames are classes or waits, so `top` also sums by application method */
    bool ranks_app_methods; /* they say nothing at all, so `top` ranks by application method */
} Kind;

extern const Kind kind_table[KIND_COUNT];

/* Whether `event` takes its name, as in `-e wall`. */
static inline bool kind_is_event(KindId id) {
    return kind_table[id].record.help && !kind_table[id].record.needs && kind_table[id].series->source;
}
