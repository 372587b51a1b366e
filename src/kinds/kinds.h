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
    KIND_COUNT,
} KindId;

#define FOR_EACH_KIND(id) for (KindId id = KIND_NONE + 1; id < KIND_COUNT; id++)

#define LEAST_INTERVAL (100 * MICROSECOND)
#define USUAL_CPU_INTERVAL (10 * MILLISECOND)

/* The option, named as the kind is, that turns its recording on. */
typedef struct {
    const char *help; /* NULL if there is no such option */
    const char
        *values; /* as in "[TIME]": it takes an interval, and `event` takes its name. NULL for a switch */
    QuantityKind quantity;
    uint64_t usual, least, most; /* intervals. An interval of 0 asks for every event */
    uint64_t in_all;             /* its interval under `all`; 0 if `all` leaves it out */
    KindId needs;                /* a kind that is turned on with it */
} KindOption;

/* Its line in the ledger, which says what was recorded and what was lost. */
typedef struct {
    const char *title;   /* NULL if it has none */
    const char *subject; /* as in "12% of SUBJECT was lost" */
    QuantityKind unit;   /* of its weights */
} KindLedgerLine;

typedef struct {
    const char *name;  /* in options, JSON and the ledger's events */
    const char *title; /* of its tab */
    const char *noun;  /* for its samples */
    QuantityKind unit; /* of a profile's totals: QUANTITY_DURATION, QUANTITY_SIZE or QUANTITY_COUNT */
    bool by_clock;     /* samples are an interval apart, so their number is as good as their total */

    KindOption record;
    const char *choose_help; /* of the option that picks it from a recording; NULL if there is none */
    KindLedgerLine ledger;
} Kind;

extern const Kind kind_table[KIND_COUNT];
