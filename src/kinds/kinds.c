#include "kinds/kinds.h"

#define HOUR (3600 * SECOND)

/* clang-format off */
const Kind kind_table[KIND_COUNT] = {
    /* `event` and `interval` turn it on, and ledger/cpu_ledger.h is its ledger. */
    [KIND_CPU] = {
        "cpu", "CPU", "samples", QUANTITY_DURATION, .by_clock = true,
        .record = {.usual = USUAL_CPU_INTERVAL, .in_all = USUAL_CPU_INTERVAL},
        .choose_help = "use the CPU samples; the default where there are any",
        .series = {
            {"jdk.CPUTimeSample", .events = {{"jdk.CPUTimeSample", .total = "samplingPeriod"}}},
            {"jdk.ExecutionSample", .events = {{.event = "jdk.ExecutionSample"}}},
            {"datadog.ExecutionSample", .events = {{"datadog.ExecutionSample", .count = "weight"}}},
            {"collapsed", .title = "Stacks", .description = "collapsed text"},
        },
        .export = {"samples", "cpu", "samples", .pushed_as_count = true, .must_be_pushed = true},
        .priority = PRIORITY_CPU,
    },
    [KIND_WALL] = {
        "wall", "Wall clock", "samples", QUANTITY_DURATION, .by_clock = true,
        .record = {"sample every thread this often, running or asleep", "[TIME]", QUANTITY_INTERVAL,
                   .usual = 50 * MILLISECOND, .least = LEAST_INTERVAL, .most = HOUR, .in_all = 50 * MILLISECOND},
        .choose_help = "use the wall-clock samples",
        .ledger = {"Wall clock", "the threads' time", .unit = QUANTITY_DURATION, "wall-clock"},
        .series = {
            {"profiler.WallClockSample", .events = {{"profiler.WallClockSample", .count = "samples"}}},
            {"datadog.MethodSample", .events = {{"datadog.MethodSample", .count = "weight"}}},
        },
        .export = {"samples", "wall", "wall", .must_be_pushed = true},
        .priority = PRIORITY_NORMAL, .has_thread_states = true, .lists_app_methods = true,
        .ranks_app_methods = true,
    },
    [KIND_ALLOC] = {
        "alloc", "Allocation", "samples", QUANTITY_SIZE,
        .record = {"sample allocation, once in so many bytes on average; needs JDK 11", "[SIZE]", QUANTITY_SIZE,
                   .usual = 512 * KILOBYTE, .most = 1024 * MEGABYTE, .in_all = 2 * MEGABYTE},
        .choose_help = "use the allocation samples",
        .ledger = {"Allocation", "the allocation", .unit = QUANTITY_SIZE, "allocation"},
        .series = {
            {"jdk.ObjectAllocationInNewTLAB+jdk.ObjectAllocationOutsideTLAB", .events = {
                /* The object that opens a TLAB stands for all that will fill it. */
                {"jdk.ObjectAllocationInNewTLAB", .total = "tlabSize", .total_if_zero = "allocationSize",
                 .leaf = "objectClass|class"},
                {"jdk.ObjectAllocationOutsideTLAB", .total = "allocationSize", .leaf = "objectClass|class"}}},
            {"jdk.ObjectAllocationSample", .events = {
                {"jdk.ObjectAllocationSample", .total = "weight", .leaf = "objectClass"}}},
            {"datadog.ObjectSample", .events = {
                {"datadog.ObjectSample", .total = "size", .factor = "weight", .leaf = "objectClass"}}},
        },
        .export = {"samples", "alloc_space", .period_type = "space"},
        .priority = PRIORITY_NORMAL, .lists_app_methods = true,
    },
    [KIND_LIVE] = {
        "live", "Live heap", "sampled objects", QUANTITY_SIZE,
        .record = {"sample allocation, and track the sampled objects to see which survive", .in_all = 1,
                   .needs = KIND_ALLOC},
        .choose_help = "use the samples of live objects",
        .ledger = {"Leak-tracked", "the allocation tracked for leaks", .unit = QUANTITY_SIZE, "live-heap"},
        .series = {
            {"profiler.LiveObject", .events = {
                {"profiler.LiveObject", .total = "allocationSize", .leaf = "objectClass"},
                {"jplumb.Survivor", .total = "allocationSize", .leaf = "objectClass"}}},
            {"datadog.HeapLiveObject", .events = {
                {"datadog.HeapLiveObject", .total = "size", .factor = "weight", .leaf = "objectClass"}}},
            /* The JDK gives an object's own size, and not what it stands for. */
            {"jdk.OldObjectSample", .description = "jdk.OldObjectSample, which has each object's own size"},
        },
        .export = {"samples", "inuse_space", .period_type = "space"},
        .priority = PRIORITY_NORMAL, .is_snapshot = true, .lists_app_methods = true,
    },
    [KIND_LOCK] = {
        "lock", "Locks and parking", "waits", QUANTITY_DURATION,
        .record = {"record the waits for locks that last this long, and a sample of shorter ones", "[TIME]",
                   QUANTITY_INTERVAL, .usual = 10 * MICROSECOND, .most = HOUR, .in_all = MILLISECOND},
        .choose_help = "use the waits for locks",
        .ledger = {"Lock waits", "the waiting for locks", .unit = QUANTITY_DURATION},
        .series = {
            {"jdk.JavaMonitorEnter+jdk.ThreadPark", .events = {
                {"jdk.JavaMonitorEnter", .total = "duration", .leaf = "monitorClass|klass"},
                {"jdk.ThreadPark", .total = "duration", .leaf = "parkedClass|klass"}}, .is_divisible = true},
        },
        .export = {"contentions", "delay", .period_type = "contentions"},
        .priority = PRIORITY_NORMAL, .has_idle_waits = true, .lists_app_methods = true,
    },
    /* Recorded with the waits for locks, and in their line of the ledger. */
    [KIND_HOLDERS] = {
        "holders", "Lock holders", "samples", QUANTITY_DURATION,
        .choose_help = "use the stacks of the threads that held the locks meanwhile",
        .series = {{.source = "the waits and their holders' samples"}},
        .export = {"samples", "delay", "holders", .never_pushed = true},
        .derived_from = KIND_LOCK,
    },
    /* `trace` turns it on, with a list of methods. */
    [KIND_TRACE] = {
        "trace", "Traced calls", "calls", QUANTITY_DURATION,
        .choose_help = "use the traced calls",
        .ledger = {"Traced calls", "the traced calls", .unit = QUANTITY_COUNT, "traced-call"},
        .series = {{"jdk.MethodTrace", .events = {{"jdk.MethodTrace", .total = "duration"}}}},
        .export = {"calls", "duration", .period_type = "calls"},
        .priority = PRIORITY_NORMAL,
    },
    /* `event` turns it on, with a method, a native function or a perf event. */
    [KIND_COUNTED] = {
        "event", "Events", "samples", QUANTITY_DURATION, .by_clock = true,
        .ledger = {"Events", "the counted events", .unit = QUANTITY_COUNT},
        /* A chunk's settings say whether its jdk.ExecutionSample events are these. */
        .series = {{.source = "jdk.ExecutionSample"}},
        .export = {"samples", "events", .period_type = "events"},
        .priority = PRIORITY_LIKE_CPU, .stands_in_for = KIND_CPU,
    },
    /* Only in the JDK's own recordings. It samples waiting threads too, so it is not CPU time. */
    [KIND_NATIVE] = {
        "native", "In native methods", "samples", QUANTITY_DURATION, .by_clock = true,
        .series = {{"jdk.NativeMethodSample", .events = {{.event = "jdk.NativeMethodSample"}}}},
        .export = {"samples", "wall", "native", .never_pushed = true},
        .priority = PRIORITY_NORMAL,
    },
    /* Always on. Spans have no stacks: other samples are joined to them by thread and time. */
    [KIND_SPAN] = {"span", .ledger = {"Spans", "the spans", .unit = QUANTITY_COUNT}},
    [KIND_EXCEPTIONS] = {
        "exceptions", "Exceptions", "samples", QUANTITY_COUNT, .unit_name = "exceptions",
        .record = {.help = "count exceptions as they are created, by class and stack; a storm of them is sampled"},
        .choose_help = "use the exceptions",
        .ledger = {"Exceptions", "the exceptions", .unit = QUANTITY_COUNT, "exception"},
        .series = {
            {"jdk.JavaExceptionThrow+jplumb.SkippedExceptions", .events = {
                /* The JDK writes this in Throwable's constructor, and for an Error once more in Error's. */
                {"jdk.JavaExceptionThrow", .leaf = "thrownClass", .drops_constructors = true,
                 .duplicate_in_constructor_of = "java/lang/Error"},
                {"jplumb.SkippedExceptions", .total = "weight", .leaf = "thrownClass", .is_supplement = true,
                 .drops_constructors = true}}},
            /* The JDK's usual settings record these, and no other exception. */
            {"jdk.JavaErrorThrow", .events = {{"jdk.JavaErrorThrow", .leaf = "thrownClass", .drops_constructors = true}},
             .title = "Errors", .description = "jdk.JavaErrorThrow, which has only subclasses of Error"},
        },
        .export = {"samples", "exceptions", .period_type = "exceptions"},
        .priority = PRIORITY_LOW, .lists_app_methods = true,
    },
    /* They are recorded as spans, and in that line of the ledger. */
    [KIND_REQUESTS] = {
        "requests",
        .record = {"record each HTTP request as a span, named by its route, for `slow`; also turns on cpu, wall=20ms and lock=1ms",
                   .implies = {[KIND_CPU] = USUAL_CPU_INTERVAL, [KIND_WALL] = 20 * MILLISECOND, [KIND_LOCK] = MILLISECOND}},
    },
    /* Pauses are always recorded, so its option only makes these the samples that are shown. */
    [KIND_TTSP] = {
        "ttsp", "Late for safepoints", "samples", QUANTITY_DURATION, .by_clock = true,
        .record = {"sample CPU time, and show only the threads that the JVM was waiting for at a safepoint", .needs = KIND_CPU},
        .choose_help = "use the CPU samples of the threads that the JVM was waiting for at a safepoint",
        .series = {{.source = "the CPU samples and the pauses"}},
        .export = {"samples", "cpu", "samples", .never_pushed = true},
        .derived_from = KIND_CPU, .lists_app_methods = true,
    },
    [KIND_NATIVE_MEMORY] = {
        "nativemem", "Native allocation", "samples", QUANTITY_SIZE,
        .record = {"sample malloc, C++ new and anonymous mmap, once in so many bytes on average, and track which blocks are still held",
                   "[SIZE]", QUANTITY_SIZE, .usual = 128 * KILOBYTE, .most = 1024 * MEGABYTE},
        .choose_help = "use the samples of native allocation",
        .ledger = {"Native alloc", "the native allocation", .unit = QUANTITY_SIZE, "native-allocation"},
        .series = {{"profiler.Malloc", .events = {{"profiler.Malloc", .total = "size"}}}},
        .export = {"samples", "malloc_space", .period_type = "space"},
        .priority = PRIORITY_LOW, .lists_app_methods = true, .ranks_app_methods = true,
    },
    /* Recorded with native allocation, and in that line of the ledger. The option `leak` picks it. */
    [KIND_NATIVE_LEAK] = {
        "leak", "Native memory held", "sampled blocks", QUANTITY_SIZE,
        .series = {
            {"jplumb.HeldMemory", .events = {{"jplumb.HeldMemory", .count = "blocks", .total = "size"}}},
            {"profiler.Malloc-profiler.Free", .description = "each profiler.Malloc with no profiler.Free"},
        },
        .export = {"samples", "malloc_inuse_space", .period_type = "space"},
        .priority = PRIORITY_LOW, .is_snapshot = true, .lists_app_methods = true, .ranks_app_methods = true,
    },
    [KIND_NATIVE_LOCK] = {
        "nativelock", "Native locks", "samples", QUANTITY_DURATION,
        .record = {"record the waits for pthread mutexes and read-write locks that last this long, and a sample of shorter ones",
                   "[TIME]", QUANTITY_INTERVAL, .usual = 10 * MICROSECOND, .most = HOUR},
        .choose_help = "use the waits for native locks",
        .ledger = {"Native locks", "the waiting for native locks", .unit = QUANTITY_DURATION, "native-lock"},
        .series = {{"profiler.NativeLock", .events = {{"profiler.NativeLock", .total = "duration"}}}},
        .export = {"contentions", "native_delay", .period_type = "contentions"},
        .priority = PRIORITY_LOW, .lists_app_methods = true, .ranks_app_methods = true,
    },
    /* Only the JDK's recorder writes the next two, and only for the calls that last as long as its threshold. */
    [KIND_IO] = {
        "io", "File and socket I/O", "calls", QUANTITY_DURATION,
        .choose_help = "use the slow reads and writes of files and sockets that the JDK has recorded",
        .series = {
            {"jdk.SocketRead+jdk.SocketWrite+jdk.FileRead+jdk.FileWrite+jdk.FileForce", .events = {
                {"jdk.SocketRead", .total = "duration"}, {"jdk.SocketWrite", .total = "duration"},
                {"jdk.FileRead", .total = "duration"}, {"jdk.FileWrite", .total = "duration"},
                {"jdk.FileForce", .total = "duration"}}, .description = "the JDK's socket and file events",
             .is_divisible = true},
        },
        .export = {"calls", "io_delay", .period_type = "calls", .never_pushed = true},
        .priority = PRIORITY_LOW, .lists_app_methods = true, .ranks_app_methods = true,
    },
    [KIND_PINNED] = {
        "pinned", "Pinned virtual threads", "waits", QUANTITY_DURATION,
        .choose_help = "use the waits of pinned virtual threads that the JDK has recorded",
        .series = {{"jdk.VirtualThreadPinned", .events = {{"jdk.VirtualThreadPinned", .total = "duration"}}}},
        .export = {"waits", "pinned_delay", .period_type = "waits", .never_pushed = true},
        .priority = PRIORITY_LOW, .lists_app_methods = true, .ranks_app_methods = true,
    },
    /* Whichever other type `--source` names. The loader picks the rule, and names the series after the type. */
    [KIND_OTHER] = {
        "other", "Events", "events", QUANTITY_DURATION,
        .series = {{.source = "the events that --source names"}},
        .export = {"events", "duration", .period_type = "events", .never_pushed = true},
        .priority = PRIORITY_LOW, .lists_app_methods = true,
    },
};
/* clang-format on */
