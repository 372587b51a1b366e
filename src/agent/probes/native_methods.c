#include "agent/probes/native_methods.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/jvmti/notices.h"
#include "arch/arch.h"
#include "base/descriptor.h"
#include "base/min_max.h"
#include "os/clock.h"

typedef AnyResult (*AnyFunction)(ANY_PARAMETERS);

/* All but `is_awake` is set once, before the stand-in is handed out. */
typedef struct {
    AnyFunction function;
    NativeProbes probes;
    uint64_t threshold;
    atomic_bool is_awake;
} Wrapper;

enum { MOST_WRAPPERS = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Wrapper wrappers[MOST_WRAPPERS];

/* Returns the start, or 0 if the call is not timed. */
__attribute__((noinline)) static uint64_t before_call(const Wrapper *wrapper) {
    if (wrapper->is_awake && wrapper->probes.count) {
        wrapper->probes.count();
    }
    return wrapper->is_awake && wrapper->probes.trace ? clock_now() : 0;
}

__attribute__((noinline)) static AnyResult call_traced(ANY_PARAMETERS, const Wrapper *wrapper) {
    uint64_t start = before_call(wrapper);
    AnyResult result = wrapper->function(ANY_ARGUMENTS);
    uint64_t length = start ? clock_now() - start : 0;
    if (start && length >= wrapper->threshold) {
        wrapper->probes.trace(start, length);
    }
    return result;
}

/* clang-format off */
#define SIXTEEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) \
                      F(p##8) F(p##9) F(p##a) F(p##b) F(p##c) F(p##d) F(p##e) F(p##f)
#define FOUR(F, a, b, c, d) SIXTEEN(F, a) SIXTEEN(F, b) SIXTEEN(F, c) SIXTEEN(F, d)
#define EACH(F) FOUR(F, 0x0, 0x1, 0x2, 0x3) FOUR(F, 0x4, 0x5, 0x6, 0x7) FOUR(F, 0x8, 0x9, 0xa, 0xb) FOUR(F, 0xc, 0xd, 0xe, 0xf)
#define DEFINE(n) static AnyResult jplumb_trace_##n(ANY_PARAMETERS) { return call_traced(ANY_ARGUMENTS, &wrappers[n]); }
#define LIST(n) jplumb_trace_##n,

EACH(DEFINE)
static const AnyFunction entries[MOST_WRAPPERS] = {EACH(LIST)};
/* clang-format on */

static bool arguments_fit(Text descriptor) {
    size_t integers = 2, floats = 0; /* the environment, and the object or its class */
    for (Text type; (type = descriptor_next_parameter(&descriptor)).size;) {
        *(text_is(type, "F") || text_is(type, "D") ? &floats : &integers) += 1;
    }
    return MAX(integers, INTEGER_REGISTERS) + MAX(floats, FLOAT_REGISTERS) <=
           INTEGER_REGISTERS + FLOAT_REGISTERS + STACK_ARGUMENTS;
}

static bool serves(const Wrapper *wrapper, void *function, const ProbeSet *set) {
    return wrapper->function == (AnyFunction)function && wrapper->probes.count == set->native.count &&
           wrapper->probes.trace == set->native.trace && wrapper->threshold == set->probes.threshold;
}

void *native_method_wrap(void *function, const MethodInfo *method, const ProbeSet *set) {
    size_t number = arguments_fit(method->descriptor) ? 0 : MOST_WRAPPERS;
    const char *reason = number ? "it has too many parameters" : "too many native methods have been traced";
    pthread_mutex_lock(&lock);
    while (number < MOST_WRAPPERS && wrappers[number].function && !serves(&wrappers[number], function, set)) {
        number++;
    }
    if (number < MOST_WRAPPERS && !wrappers[number].function) {
        wrappers[number].function = (AnyFunction)function;
        wrappers[number].probes = set->native;
        wrappers[number].threshold = set->probes.threshold;
    }
    pthread_mutex_unlock(&lock);
    if (number == MOST_WRAPPERS) {
        notice_skipped(method, reason);
        return function;
    }
    wrappers[number].is_awake = true;
    return (void *)entries[number];
}

void *native_method_unwrap(void *function) {
    for (size_t number = 0; number < MOST_WRAPPERS; number++) {
        if (entries[number] == (AnyFunction)function) {
            return (void *)wrappers[number].function;
        }
    }
    return NULL;
}

void native_methods_disable(void) {
    for (size_t number = 0; number < MOST_WRAPPERS; number++) {
        wrappers[number].is_awake = false;
    }
}
