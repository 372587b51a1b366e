#include "agent/probes/native_methods.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/jvmti/notices.h"
#include "arch/jni_wrappers.h"
#include "base/descriptor.h"
#include "os/clock.h"

/* All but `is_enabled` is set once, before a method is bound to the wrapper. */
typedef struct {
    JniHooks hooks; /* first, so that a hook can find the rest */
    NativeProbes probes;
    uint64_t threshold;
    atomic_bool is_enabled;
} Wrapper;

/* Global, because a thread can stay inside a wrapper long after its recording has ended. */
static struct {
    pthread_mutex_t lock; /* for taking an unused wrapper */
    Wrapper wrappers[JNI_WRAPPER_COUNT];
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns the start, or 0 if the call is not timed. */
static uint64_t before_call(const JniHooks *hooks) {
    const Wrapper *wrapper = (const Wrapper *)hooks;
    if (wrapper->is_enabled && wrapper->probes.count) {
        wrapper->probes.count();
    }
    return wrapper->is_enabled && wrapper->probes.trace ? clock_now() : 0;
}

static void after_call(const JniHooks *hooks, uint64_t start) {
    const Wrapper *wrapper = (const Wrapper *)hooks;
    uint64_t length = clock_now() - start;
    if (length >= wrapper->threshold) {
        wrapper->probes.trace(start, length);
    }
}

static bool arguments_fit(Text descriptor) {
    size_t integers = 2, floats = 0; /* the environment, and the object or its class */
    for (Text type; (type = descriptor_next_parameter(&descriptor)).size;) {
        *(text_is(type, "F") || text_is(type, "D") ? &floats : &integers) += 1;
    }
    return jni_wrapper_fits(integers, floats);
}

static bool wrapper_matches(const Wrapper *wrapper, void *function, const ProbeSet *set) {
    return wrapper->hooks.function == function && wrapper->probes.count == set->native.count &&
           wrapper->probes.trace == set->native.trace && wrapper->threshold == set->probes.threshold;
}

void *native_method_wrap(void *function, const MethodInfo *method, const ProbeSet *set) {
    size_t number = arguments_fit(method->descriptor) ? 0 : JNI_WRAPPER_COUNT;
    const char *reason = number ? "it has too many parameters" : "too many native methods have been traced";
    pthread_mutex_lock(&process.lock);
    while (number < JNI_WRAPPER_COUNT && process.wrappers[number].hooks.function &&
           !wrapper_matches(&process.wrappers[number], function, set)) {
        number++;
    }
    if (number < JNI_WRAPPER_COUNT && !process.wrappers[number].hooks.function) {
        process.wrappers[number].hooks = (JniHooks){function, before_call, after_call};
        process.wrappers[number].probes = set->native;
        process.wrappers[number].threshold = set->probes.threshold;
        jni_wrapper_set_hooks(number, &process.wrappers[number].hooks);
    }
    pthread_mutex_unlock(&process.lock);
    if (number == JNI_WRAPPER_COUNT) {
        notice_skipped(method, reason);
        return function;
    }
    process.wrappers[number].is_enabled = true;
    atomic_thread_fence(memory_order_release); /* a thread that calls the wrapper must see its hooks */
    return jni_wrapper_address(number);
}

void *native_method_unwrap(void *function) {
    for (size_t number = 0; number < JNI_WRAPPER_COUNT; number++) {
        if (jni_wrapper_address(number) == function) {
            return process.wrappers[number].hooks.function;
        }
    }
    return NULL;
}

void native_methods_disable(void) {
    for (size_t number = 0; number < JNI_WRAPPER_COUNT; number++) {
        process.wrappers[number].is_enabled = false;
    }
}
