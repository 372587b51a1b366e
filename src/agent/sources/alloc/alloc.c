/* Samples allocations, through JVMTI's SampledObjectAlloc event.
 *
 * The JVM samples an object after a random number of bytes. The callback works out how many bytes the object
 * stands for, corrects for the known faults of some JDKs' samplers, and throttles to the user's interval. It
 * then records the stack and class, and passes the object to the source `live`. */
#include <math.h>

#include "agent/buffer/producer.h"
#include "agent/hotspot/threads.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/sources/live/live.h"
#include "base/min_max.h"
#include "jfr/wire.h"

/* The JVM's default interval. Each thread has drawn the distance to its first sample from it before we start. A
 * longer interval would give that sample too much weight, so we never set one, and drop samples instead. */
#define JVM_INTERVAL (512 * KILOBYTE)

/* Before JDK 25 the sampler miscounts around objects that don't fit in a TLAB (JDK-8356372), and sites come out
 * a fifth too heavy or too light. At this interval such objects are nearly all sampled. */
#define SHORT_INTERVAL (64 * KILOBYTE)
#define LARGE_OBJECT (32 * KILOBYTE)

static const jvmtiCapabilities needed = {.can_generate_sampled_object_alloc_events = 1};

typedef struct {
    bool has_sampler; /* which only one agent can have */
    LiveSnapshot *live;
} Allocations;

/* Global, because JVMTI's callback gets no argument of ours. */
static struct {
    _Atomic uint64_t interval; /* 0 while it is off */
    _Atomic uint64_t jvm_interval;
    _Atomic uint64_t recent_bytes, recent_large_bytes;
    atomic_uint starts;
} process;

static const char *unsupported_reason(void) {
    jvmtiCapabilities possible = {0};
    (*jvm_tool())->GetPotentialCapabilities(jvm_tool(), &possible);
    return !vm.has.sampled_allocation
               ? "this JDK reports allocations only to a profiler that patches its code; use JDK 11 or later"
           : !possible.can_generate_sampled_object_alloc_events
               ? "another agent has taken the JVM's allocation sampler"
               : NULL;
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)env;
    Allocations *allocations = state;
    const char *reason = unsupported_reason();
    allocations->live = source_state(context, &live_source);
    allocations->has_sampler =
        !reason && (*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE;
    return allocations->has_sampler ||
           fail(error, "%s", reason ? reason : "the JVM refuses to report allocations");
}

static void set_jvm_interval(uint64_t bytes) {
    process.jvm_interval = bytes;
    (*jvm_tool())->SetHeapSamplingInterval(jvm_tool(), (jint)bytes);
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)env;
    uint64_t wanted = context->config->kinds.interval[KIND_ALLOC];
    process.starts++;
    process.recent_bytes = process.recent_large_bytes = 0;
    set_jvm_interval(MIN(wanted, JVM_INTERVAL));
    process.interval = wanted;
    jvm_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
}

static void stop(void *state) {
    Allocations *allocations = state;
    process.interval = 0;
    if (allocations->has_sampler) {
        jvm_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
        set_jvm_interval(JVM_INTERVAL);
        (*jvm_tool())->RelinquishCapabilities(jvm_tool(), &needed);
        allocations->has_sampler = false;
    }
}

/* The distances between samples are exponential, so an object is sampled with probability 1 - exp(-size /
 * mean). */
static uint64_t bytes_represented(double size, double mean) {
    return (uint64_t)(size / -expm1(-size / mean) + 0.5);
}

/* The shorter interval costs more, so it is taken only once a tenth of the bytes are in large objects. */
static void watch_for_large_objects(uint64_t size, uint64_t weight) {
    process.recent_bytes += weight;
    process.recent_large_bytes += size >= LARGE_OBJECT ? weight : 0;
    uint64_t all = process.recent_bytes, large = process.recent_large_bytes;
    if (large > 16 * JVM_INTERVAL && large > all / 10) {
        set_jvm_interval(SHORT_INTERVAL);
    } else if (all > 512 * JVM_INTERVAL) {
        process.recent_bytes = process.recent_large_bytes = 0;
    }
}

/* JDK 11 also loses the bytes that went into the TLAB before a large object. The thread's own count of
 * allocated bytes has them, so a small object stands for whatever is not accounted for. */
static uint64_t reconcile(uint64_t size, uint64_t weight) {
    static _Thread_local struct { uint64_t start, accounted; } thread;
    uint64_t allocated = thread_allocated_bytes();
    if (thread.start != process.starts) {
        thread.start = process.starts;
        thread.accounted = allocated - MIN(weight, allocated);
    }
    weight = allocated && size < LARGE_OBJECT ? allocated - MIN(thread.accounted, allocated) : weight;
    thread.accounted += weight;
    return weight;
}

static uint64_t weigh(uint64_t size) {
    uint64_t mean = process.jvm_interval, weight = bytes_represented((double)size, (double)mean);
    if (vm.quirks.alloc_sampler_miscounts_large && mean > SHORT_INTERVAL) {
        watch_for_large_objects(size, weight);
    }
    return vm.quirks.alloc_sampler_loses_tlab_bytes && mean <= SHORT_INTERVAL ? reconcile(size, weight)
                                                                              : weight;
}

static void JNICALL on_sample(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jclass class,
                              jlong size) {
    (void)jvmti, (void)thread;
    uint64_t interval = process.interval;
    if (!interval || size <= 0) {
        return;
    }
    Event event = {KIND_ALLOC, .weight = producer_weigh(KIND_ALLOC, weigh((uint64_t)size), interval)};
    if (event.weight) {
        ClassName name = class_name_get(class);
        LiveHandle handle = live_track(env, object, event.weight);
        EVENT_SET_PAYLOAD(&event, handle);
        if (producer_record(&event, 0, name.text).is_lost && handle.serial) {
            producer_count(KIND_LIVE, (KindCounts){.ring_full = event.weight});
        }
        class_name_free(name);
    }
}

static void set_callbacks(jvmtiEventCallbacks *callbacks) {
    callbacks->SampledObjectAlloc = on_sample;
}

static void emit(void *state, EmitContext *context, const Event *event) {
    const Allocations *allocations = state;
    EventKeys keys = emit_locate(context, event);
    snapshot_add(allocations->live, event, EVENT_PAYLOAD(LiveHandle, event), keys.slot);
    if (emit_admit(context, KIND_ALLOC, event->weight)) {
        emit_resolve(context, event, 0, &keys);
        uint64_t class = pools_class(&context->names->pools, event_text(event));
        wire_event(context->out, TYPE_ALLOCATION_SAMPLE, 5,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, class, event->weight});
    }
}

static const Source alloc_source = {
    .kind = KIND_ALLOC,
    .summary = "by the JVM's sampler; also 'live'",
    .state_size = sizeof(Allocations),
    .replaces = {"jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB",
                 "jdk.ObjectAllocationSample"},
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .emitter = {.emit = emit},
    .process = {.set_callbacks = set_callbacks, .unsupported_reason = unsupported_reason},
};
REGISTER_SOURCE(alloc_source)
