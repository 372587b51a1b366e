#include "kinds/kinds.h"

#define HOUR (3600 * SECOND)

/* clang-format off */
const Kind kind_table[KIND_COUNT] = {
    /* `event` and `interval` turn it on, and ledger/cpu_ledger.h is its ledger. */
    [KIND_CPU] = {
        "cpu", "CPU", "samples", QUANTITY_DURATION, .by_clock = true,
        .record = {.usual = USUAL_CPU_INTERVAL, .in_all = USUAL_CPU_INTERVAL},
        .choose_help = "use the CPU samples; the default where there are any",
    },
    [KIND_WALL] = {
        "wall", "Wall clock", "samples", QUANTITY_DURATION, .by_clock = true,
        .record = {"sample every thread this often, running or asleep", "[TIME]", QUANTITY_INTERVAL,
                   .usual = 50 * MILLISECOND, .least = LEAST_INTERVAL, .most = HOUR, .in_all = 50 * MILLISECOND},
        .choose_help = "use the wall-clock samples",
        .ledger = {"Wall clock", "the threads' time", QUANTITY_DURATION},
    },
    [KIND_ALLOC] = {
        "alloc", "Allocation", "samples", QUANTITY_SIZE,
        .record = {"sample allocation, once in so many bytes on average; needs JDK 11", "[SIZE]", QUANTITY_SIZE,
                   .usual = 512 * KILOBYTE, .most = 1024 * MEGABYTE, .in_all = 2 * MEGABYTE},
        .choose_help = "use the allocation samples",
        .ledger = {"Allocation", "the allocation", QUANTITY_SIZE},
    },
    [KIND_LIVE] = {
        "live", "Live heap", "sampled objects", QUANTITY_SIZE,
        .record = {"sample allocation, and follow the sampled objects to see which stay", .in_all = 1,
                   .needs = KIND_ALLOC},
        .choose_help = "use the samples of live objects",
        .ledger = {"Followed", "what was to be followed for the live heap", QUANTITY_SIZE},
    },
    [KIND_LOCK] = {
        "lock", "Locks and parking", "waits", QUANTITY_DURATION,
        .record = {"record the waits for locks that last this long, and a sample of shorter ones", "[TIME]",
                   QUANTITY_INTERVAL, .usual = 10 * MICROSECOND, .most = HOUR, .in_all = MILLISECOND},
        .choose_help = "use the waits for locks",
        .ledger = {"Lock waits", "the waiting for locks", QUANTITY_DURATION},
    },
    /* Recorded with the waits for locks, and in their line of the ledger. */
    [KIND_HOLDERS] = {
        "holders", "Lock holders", "samples", QUANTITY_DURATION,
        .choose_help = "use the stacks of the threads that held the locks meanwhile",
    },
    /* `trace` turns it on, with a list of methods. */
    [KIND_TRACE] = {
        "trace", "Traced calls", "calls", QUANTITY_DURATION,
        .choose_help = "use the traced calls",
        .ledger = {"Traced calls", "the traced calls", QUANTITY_COUNT},
    },
    /* `event` turns it on, with a method, a native function or a perf event. */
    [KIND_COUNTED] = {
        "event", "Events", "samples", QUANTITY_DURATION, .by_clock = true,
        .ledger = {"Events", "the counted events", QUANTITY_COUNT},
    },
    /* Only in the JDK's own recordings. */
    [KIND_NATIVE] = {"native", "In native methods", "samples", QUANTITY_DURATION, .by_clock = true},
    /* Always on. Spans have no stacks: other samples are joined to them by thread and time. */
    [KIND_SPAN] = {"span", .ledger = {"Spans", "the spans", QUANTITY_COUNT}},
};
/* clang-format on */
