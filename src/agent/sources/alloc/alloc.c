#include "agent/sources/alloc/alloc.h"

#include <math.h>

#include "agent/buffer/producer.h"
#include "agent/hotspot/threads.h"
#include "agent/jvmti/jvm.h"
#include "agent/sources/live/live.h"
#include "base/min_max.h"

/* Each thread has drawn its first gap from this before we come. A longer interval would give that sample too
 * much weight, so we leave the JVM at this one and thin. */
#define JVM_INTERVAL (512 * KILOBYTE)

/* Before JDK 25 the sampler miscounts around objects that don't fit a thread's buffer (JDK-8356372), and sites
 * come out a fifth too heavy or too light. At this interval such objects are nearly all sampled. */
#define CAREFUL_INTERVAL (64 * KILOBYTE)
#define LARGE_OBJECT (32 * KILOBYTE)

static const jvmtiCapabilities needed = {.can_generate_sampled_object_alloc_events = 1};
static bool is_prepared;
static _Atomic uint64_t interval; /* 0 while it is off */
static _Atomic uint64_t jvm_interval;
static _Atomic uint64_t recent_bytes, recent_large_bytes;
static atomic_uint starts;

const char *alloc_unsupported_reason(void) {
    jvmtiCapabilities possible = {0};
    (*jvm_tool())->GetPotentialCapabilities(jvm_tool(), &possible);
    return vm.version < 11
               ? "JDK 8 reports allocations only to a profiler that patches its code; use JDK 11 or later"
           : !possible.can_generate_sampled_object_alloc_events
               ? "another agent has taken the JVM's allocation sampler"
               : NULL;
}

bool allocations_prepare(Error *error) {
    const char *reason = alloc_unsupported_reason();
    is_prepared = !reason && (*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE;
    return is_prepared ||
           fail(error, "'alloc' and 'live' do not work here: %s", reason ? reason : "the JVM refuses");
}

static void set_jvm_interval(uint64_t bytes) {
    jvm_interval = bytes;
    (*jvm_tool())->SetHeapSamplingInterval(jvm_tool(), (jint)bytes);
}

void allocations_start(uint64_t wanted) {
    if (!interval) {
        starts++;
        recent_bytes = recent_large_bytes = 0;
        set_jvm_interval(MIN(wanted, JVM_INTERVAL));
        interval = wanted;
        jvm_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
    }
}

void allocations_stop(void) {
    interval = 0;
    if (is_prepared) {
        jvm_set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
        set_jvm_interval(JVM_INTERVAL);
        (*jvm_tool())->RelinquishCapabilities(jvm_tool(), &needed);
        is_prepared = false;
    }
}

/* The gaps are exponential, so an object is sampled with the chance 1 - exp(-size / mean). */
static uint64_t bytes_behind(double size, double mean) {
    return (uint64_t)(size / -expm1(-size / mean) + 0.5);
}

/* The shorter interval costs more, so it is taken only once a tenth of the bytes are in large objects. */
static void watch_for_large_objects(uint64_t size, uint64_t weight) {
    recent_bytes += weight;
    recent_large_bytes += size >= LARGE_OBJECT ? weight : 0;
    uint64_t all = recent_bytes, large = recent_large_bytes;
    if (large > 16 * JVM_INTERVAL && large > all / 10) {
        set_jvm_interval(CAREFUL_INTERVAL);
    } else if (all > 512 * JVM_INTERVAL) {
        recent_bytes = recent_large_bytes = 0;
    }
}

/* JDK 11 also forgets the bytes that went into the buffer before such an object. The thread's own count has
 * them, so a small object stands for whatever is not accounted for. */
static uint64_t reconcile(uint64_t size, uint64_t weight) {
    static _Thread_local struct { uint64_t start, accounted; } thread;
    uint64_t allocated = thread_allocated_bytes();
    if (thread.start != starts) {
        thread.start = starts;
        thread.accounted = allocated - MIN(weight, allocated);
    }
    weight = allocated && size < LARGE_OBJECT ? allocated - MIN(thread.accounted, allocated) : weight;
    thread.accounted += weight;
    return weight;
}

static uint64_t weigh(uint64_t size) {
    uint64_t mean = jvm_interval, weight = bytes_behind((double)size, (double)mean);
    if (vm.version < 25 && mean > CAREFUL_INTERVAL) {
        watch_for_large_objects(size, weight);
    }
    return vm.version == 11 && mean <= CAREFUL_INTERVAL ? reconcile(size, weight) : weight;
}

void JNICALL allocations_on_sample(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jclass class,
                                   jlong size) {
    (void)thread;
    uint64_t wanted = interval;
    if (!wanted || size <= 0) {
        return;
    }
    Event sample = {OBSERVED_ALLOCATION, .weight = producer_weigh(KIND_ALLOC, weigh((uint64_t)size), wanted)};
    if (sample.weight) {
        char *signature = NULL;
        (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
        sample.ticket = live_follow(env, object, sample.weight);
        producer_record(&sample, 0, signature);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    }
}
