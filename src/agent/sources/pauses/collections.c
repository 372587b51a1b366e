#include "agent/sources/pauses/collections.h"

#include <stdio.h>

#include "agent/buffer/producer.h"
#include "agent/hotspot/flags.h"
#include "agent/hotspot/perf_counters.h"
#include "agent/jvmti/jvm.h"
#include "os/clock.h"

/* The JVM's numbers for its collectors' counters. */
enum { YOUNG, FULL, CONCURRENT, COLLECTORS };

enum { RING_SIZE = 128 };

typedef struct {
    const char *flag;
    const char *names[COLLECTORS]; /* as in the JDK's own recordings */
    const char *operations; /* if all its pauses are steps of a concurrent cycle: how their names begin */
} CollectorNames;

static const CollectorNames collectors[] = {
    {"UseG1GC", .names = {"G1New", "G1Full", "G1Old"}},
    {"UseParallelGC", .names = {"ParallelScavenge", "ParallelOld"}},
    {"UseConcMarkSweepGC", .names = {"ParNew", "SerialOld", "ConcurrentMarkSweep"}},
    {"UseZGC", {"Z", "Z", "Z"}, "ZMark XMark ZRelocate XRelocate"},
    {"UseShenandoahGC", {"Shenandoah", "Shenandoah", "Shenandoah"}, "Shenandoah"},
    {NULL, .names = {"DefNew", "SerialOld"}},
};

/* Global, because JVMTI's callbacks take no argument. */
static struct {
    /* Constant once `collector` is set. */
    const CollectorNames *collector;
    const volatile void *begun, *reaching, *ended, *cause, *last_cause, *invocations[COLLECTORS];

    /* The VM thread's. */
    SafepointCounters at_start;
    uint64_t invocations_seen[COLLECTORS];

    void (*_Atomic listener)(void);
    atomic_bool is_in_progress;
    Collection ring[RING_SIZE]; /* from the VM thread to the writer */
    _Atomic uint64_t added, taken;
} process;

SafepointCounters collections_read_counters(void) {
    SafepointCounters counters = {.begun = perf_counter_read(process.begun)};
    counters.reaching = perf_counter_read(process.reaching);
    counters.ended = perf_counter_read(process.ended);
    counters.time = clock_now();
    return counters;
}

/* Some collectors have put the cause back by the time that they report. */
static void read_cause(char *cause, size_t capacity) {
    perf_counter_read_text(process.cause, cause, capacity);
    if (strcmp(cause, "No GC") == 0) {
        perf_counter_read_text(process.last_cause, cause, capacity);
    }
}

/* The heaviest collector that has run since the last call, or COLLECTORS. */
static size_t collector_that_ran(void) {
    static const size_t lightest_first[] = {CONCURRENT, YOUNG, FULL};
    size_t ran = COLLECTORS;
    for (size_t i = 0; i < COLLECTORS; i++) {
        size_t which = lightest_first[i];
        uint64_t invocations = perf_counter_read(process.invocations[which]);
        ran = invocations != process.invocations_seen[which] ? which : ran;
        process.invocations_seen[which] = invocations;
    }
    return ran;
}

static void JNICALL on_start(jvmtiEnv *jvmti) {
    (void)jvmti;
    process.is_in_progress = true;
    process.at_start = collections_read_counters();
}

/* If the ring is full, the pause is still in the counters. */
static void JNICALL on_finish(jvmtiEnv *jvmti) {
    (void)jvmti;
    size_t ran = collector_that_ran();
    if (process.is_in_progress && process.added - process.taken < RING_SIZE) {
        Collection *collection = &process.ring[process.added % RING_SIZE];
        *collection =
            (Collection){process.at_start, clock_now(), .collector = process.begun ? NULL : "unknown"};
        collection->collector = ran < COLLECTORS ? process.collector->names[ran] : collection->collector;
        if (ran < CONCURRENT) {
            read_cause(collection->cause, sizeof collection->cause);
        }
        process.added++;
    }
    process.is_in_progress = false;
    void (*listener)(void) = process.listener;
    if (listener) {
        listener();
    }
    SampleBuffers *buffers = producer_enter();
    if (buffers) {
        if (buffers->writer_is_idle) {
            wake_event_signal(&buffers->writer_wake);
        }
        producer_leave();
    }
}

void collections_set_listener(void (*listener)(void)) {
    process.listener = listener;
}

void collections_set_callbacks(jvmtiEventCallbacks *callbacks) {
    callbacks->GarbageCollectionStart = on_start;
    callbacks->GarbageCollectionFinish = on_finish;
}

static void find_counters(void) {
    process.begun = perf_counter_find("sun.rt.safepoints");
    process.reaching = perf_counter_find("sun.rt.safepointSyncTime");
    process.ended = perf_counter_find("sun.rt.safepointTime");
    process.cause = perf_counter_find("sun.gc.cause");
    process.last_cause = perf_counter_find("sun.gc.lastCause");
    for (size_t i = 0; i < COLLECTORS; i++) {
        char name[48];
        snprintf(name, sizeof name, "sun.gc.collector.%zu.invocations", i);
        process.invocations[i] = perf_counter_find(name);
    }
    for (process.collector = collectors; process.collector->flag && !flag_is_on(process.collector->flag);) {
        process.collector++;
    }
}

/* No safepoint is in progress while a Java thread is inside a JVMTI call. So after collections_stop no callback
 * is running, and its state can be reset here. */
bool collections_start(void) {
    if (!process.collector) {
        find_counters();
    }
    collector_that_ran();
    process.is_in_progress = false;
    (*jvm_tool())
        ->AddCapabilities(jvm_tool(), &(jvmtiCapabilities){.can_generate_garbage_collection_events = 1});
    jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, true);
    jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_START, true);
    return process.begun && process.reaching && process.ended;
}

void collections_stop(void) {
    jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_START, false);
    jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, false);
}

bool collections_is_in_progress(void) {
    return process.is_in_progress;
}

bool collections_are_waiting(void) {
    return process.added != process.taken;
}

bool collections_take(uint64_t before, Collection *collection) {
    if (!collections_are_waiting() || process.ring[process.taken % RING_SIZE].counters.time >= before) {
        return false;
    }
    *collection = process.ring[process.taken % RING_SIZE];
    process.taken++;
    return true;
}

void collections_complete(Pause *pause) {
    const char *prefixes = process.collector->operations;
    for (size_t length; prefixes && *prefixes; prefixes += length + (prefixes[length] == ' ')) {
        length = strcspn(prefixes, " ");
        if (strncmp(pause->operation.name, prefixes, length) == 0) {
            pause->collector = process.collector->names[CONCURRENT];
        }
    }
    if (pause->collector && process.collector->operations && !*pause->operation.cause) {
        read_cause(pause->operation.cause, sizeof pause->operation.cause);
    }
}

bool collector_ends_in_one_pause(const char *collector) {
    return !process.collector->operations &&
           (collector == process.collector->names[YOUNG] || collector == process.collector->names[FULL]);
}
