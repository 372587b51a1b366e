/* Records the waits for pthread mutexes and read-write locks.
 *
 * A hook first tries the lock, and reads the clock only if that fails. A wait is recorded when it ends. */
#include <errno.h>

#include "agent/buffer/producer.h"
#include "agent/hooks/definitions.h"
#include "agent/hooks/hook_sample.h"
#include "agent/hooks/hooks.h"
#include "agent/sources/source.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"
#include "os/handler_stack.h"

#define BODY HOOK_BODY(jplumb_lock_hooks)
DEFINE_HOOK_SECTION(jplumb_lock_hooks);

/* Where the lock can't be tried first, a call that is quicker than this did not wait. */
#define SHORTEST_SURE_WAIT (5 * MICROSECOND)

typedef int (*LockFunction)(void *lock);

typedef enum { LOCK_MUTEX, LOCK_READ, LOCK_WRITE, LOCK_FORMS } LockForm;

/* Global, because hooks get no argument of ours. */
static struct {
    _Atomic uint64_t interval; /* 0 while it is off */
    atomic_bool with_native_frames;
    struct {
        _Atomic Address lock; /* the C library's; 0 if it must not be tried first */
        _Atomic LockFunction try_lock;
    } functions[LOCK_FORMS];
} process;

__attribute__((noinline, cold)) static void sample(Address lock, uint64_t length, Address function) {
    Event event = {KIND_NATIVE_LOCK, .weight = producer_weigh(KIND_NATIVE_LOCK, length, process.interval)};
    if (!event.weight) {
        return;
    }
    EVENT_SET_PAYLOAD(&event, lock);
    hook_sample_record(&(HookSample){&event, function, jplumb_lock_hooks_start, jplumb_lock_hooks_end,
                                     .with_native_frames = process.with_native_frames});
}

/* glibc's try leaves a robust mutex locked if it can't be recovered. These are the bits of its `__kind` for
 * that and for the other unusual sorts. In musl's layout they mean nothing, and only pick the slower way. */
static bool is_unusual_mutex(const void *mutex) {
    enum { KIND_INDEX = 4, UNUSUAL_KINDS = 0xf0 };
    return ((const volatile int *)mutex)[KIND_INDEX] & UNUSUAL_KINDS;
}

/* Calls the function and times it. Most have fewer than three parameters, and ignore the rest. */
__attribute__((always_inline)) static inline Address wait_for_lock(Address lock, Address second, Address third,
                                                                   Address target, uint64_t shortest_wait) {
    uint64_t start = clock_now();
    int result = ((int (*)(Address, Address, Address))target)(lock, second, third);
    uint64_t length = clock_now() - start;
    if (length >= shortest_wait && process.interval) {
        sample(lock, length, target);
    }
    return (Address)result;
}

/* An interposer must see every call, so only the C library's own function is skipped when a try succeeds. */
BODY static Address lock_hook(void *lock, LockForm form, Address target) {
    if (!atomic_load_explicit(&process.interval, memory_order_relaxed)) {
        return (Address)((LockFunction)target)(lock);
    }
    bool can_try = target == process.functions[form].lock && !(form == LOCK_MUTEX && is_unusual_mutex(lock));
    int result = can_try ? atomic_load(&process.functions[form].try_lock)(lock) : EBUSY;
    return result == EBUSY ? wait_for_lock((Address)lock, 0, 0, target, can_try ? 0 : SHORTEST_SURE_WAIT)
                           : (Address)result;
}

static inline Address mutex_hook(void *lock, Address target) {
    return lock_hook(lock, LOCK_MUTEX, target);
}

static inline Address read_lock_hook(void *lock, Address target) {
    return lock_hook(lock, LOCK_READ, target);
}

static inline Address write_lock_hook(void *lock, Address target) {
    return lock_hook(lock, LOCK_WRITE, target);
}

/* These are not tried first, as they must refuse a bad clock or deadline even if the lock is free. */
BODY static Address timed_lock_hook(Address lock, Address second, Address third, Address target) {
    return wait_for_lock(lock, second, third, target, SHORTEST_SURE_WAIT);
}

DEFINE_HOOK_POOL(mutexes, mutex_hook, (void *lock), lock);
DEFINE_HOOK_POOL(read_locks, read_lock_hook, (void *lock), lock);
DEFINE_HOOK_POOL(write_locks, write_lock_hook, (void *lock), lock);
DEFINE_HOOK_POOL(timed_locks, timed_lock_hook, (Address a, Address b, Address c), a, b, c);

/* The first three are in the order of LockForm. */
static const HookedFunction functions[] = {
    {"pthread_mutex_lock", &mutexes, HOOK_EVERYWHERE},
    {"pthread_rwlock_rdlock", &read_locks, HOOK_EVERYWHERE},
    {"pthread_rwlock_wrlock", &write_locks, HOOK_EVERYWHERE},
    {"pthread_mutex_timedlock", &timed_locks, HOOK_EVERYWHERE},
    {"pthread_mutex_clocklock", &timed_locks, HOOK_EVERYWHERE},
    {"pthread_rwlock_timedrdlock", &timed_locks, HOOK_EVERYWHERE},
    {"pthread_rwlock_clockrdlock", &timed_locks, HOOK_EVERYWHERE},
    {"pthread_rwlock_timedwrlock", &timed_locks, HOOK_EVERYWHERE},
    {"pthread_rwlock_clockwrlock", &timed_locks, HOOK_EVERYWHERE},
};

/* In glibc 2.25 to 2.29, trying a read-write lock can leave its waiters asleep (glibc's bug 23844). */
static bool can_try_read_write_locks(void) {
    const char *(*version)(void) = (const char *(*)(void))definition_find("gnu_get_libc_version");
    return !version || strverscmp(version(), "2.25") < 0 || strverscmp(version(), "2.30") >= 0;
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)state, (void)context, (void)env;
    static const char *const tries[LOCK_FORMS] = {"pthread_mutex_trylock", "pthread_rwlock_tryrdlock",
                                                  "pthread_rwlock_trywrlock"};
    Address library = definition_find("pthread_mutexattr_setprotocol"); /* which nobody interposes */
    for (LockForm form = 0; form < LOCK_FORMS; form++) {
        Address lock = definition_find_beside(functions[form].name, library);
        Address try_lock = definition_find_beside(tries[form], library);
        process.functions[form].try_lock = (LockFunction)try_lock;
        bool can_try = try_lock && (form == LOCK_MUTEX || can_try_read_write_locks());
        process.functions[form].lock = can_try ? lock : 0;
    }
    return handler_stacks_init() || fail(error, "out of memory");
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)env;
    process.with_native_frames = context->options->native_stacks != CSTACK_NO;
    hooks_add(functions, COUNT_OF(functions));
    process.interval = context->config->kinds.interval[KIND_NATIVE_LOCK];
}

static void stop(void *state) {
    (void)state;
    if (atomic_exchange(&process.interval, 0)) {
        hooks_remove(functions, COUNT_OF(functions));
    }
}

static void emit(void *state, EmitContext *context, const Event *event) {
    (void)state;
    EventKeys keys;
    if (emit_begin(context, event, &keys)) {
        wire_event(context->out, TYPE_NATIVE_LOCK, 5,
                   (uint64_t[]){keys.ticks - MIN(event->weight, keys.ticks), event->weight, keys.thread,
                                keys.stack, EVENT_PAYLOAD(Address, event)});
    }
}

static const Source nativelock_source = {
    .kind = KIND_NATIVE_LOCK,
    .summary = "contended pthread mutexes and read-write locks",
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .emitter = {.emit = emit},
    .process = {.needs_maintenance = hooks_need_maintenance, .maintain = hooks_maintain},
};
REGISTER_SOURCE(nativelock_source)
