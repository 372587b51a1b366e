#include "agent/hooks/hooks.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/hooks/definitions.h"
#include "arch/detours.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

#define SCAN_PERIOD SECOND

enum { MOST_THREADS_INSIDE = 32 };

/* Global, because a call of dlsym can come at any time. */
static struct {
    atomic_size_t users;
    _Atomic pid_t pid, threads_inside[MOST_THREADS_INSIDE];
    _Atomic Address loaders_dlsym; /* 0 if a preloaded library has taken its place */
    uint64_t scan_due;             /* the service thread's */
} process;

static HookPool dlsym_pool, dlopen_pool;
static const HookedFunction loader_functions[] = {{"dlsym", &dlsym_pool, HOOK_EVERYWHERE},
                                                  {"dlopen", &dlopen_pool, HOOK_EVERYWHERE}};

/* Any function that we call may be an interposer's, which calls dlsym and so comes back here. Returns the place
 * to leave by, or NULL if the thread is inside already or too many are. */
static _Atomic pid_t *enter(void) {
    pid_t tid = thread_id();
    _Atomic pid_t *end = process.threads_inside + MOST_THREADS_INSIDE, *place = process.threads_inside;
    for (_Atomic pid_t *each = place; each < end; each++) {
        if (*each == tid) {
            return NULL;
        }
    }
    while (place < end && !atomic_compare_exchange_strong(place, &(pid_t){0}, tid)) {
        place++;
    }
    return place < end ? place : NULL;
}

static void leave(_Atomic pid_t *place) {
    if (place) {
        *place = 0;
    }
}

/* For a thread that can't be inside already. */
static _Atomic pid_t *wait_to_enter(void) {
    _Atomic pid_t *place;
    while (!(place = enter())) {
        usleep(1000);
    }
    return place;
}

/* In a given library, dlsym finds the same for any caller, so it can be called from here. A detour jumps to
 * this, so its return address is in the caller of dlsym. */
static Address find_in_library(void *library, const char *name) {
    Address found = (Address)dlsym(library, name);
    return found ? bindings_hook_for_java(name, found, (Address)__builtin_return_address(0)) : 0;
}

static Address on_dlsym(void *library, Address target) {
    /* In the child of a fork, a thread that is gone may hold our lock or the loader's. */
    if (!process.users || bare_system_call(SYS_getpid, 0, 0, 0, 0) != process.pid) {
        return target;
    }
    int callers_errno = errno;
    _Atomic pid_t *place = enter();
    if (place && bindings_lack_a_library()) {
        bindings_install();
    }
    leave(place);
    errno = callers_errno;
    /* Another interposer's dlsym must get the call from its own caller. */
    bool may_call = library != RTLD_DEFAULT && library != RTLD_NEXT && target == process.loaders_dlsym;
    return may_call ? (Address)find_in_library : target;
}

static Address on_loader_call(Address first, Address second, size_t number) {
    enum { DEEP_BINDING = 8 }; /* RTLD_DEEPBIND, which musl lacks */
    if (number < HOOKS_IN_A_POOL) {
        return on_dlsym((void *)first, dlsym_pool.targets[number]);
    }
    if (second & DEEP_BINDING) {
        bindings_expect_private_definitions();
    }
    return dlopen_pool.targets[number - HOOKS_IN_A_POOL];
}

_Static_assert(2 * HOOKS_IN_A_POOL <= DETOUR_COUNT, "each of the loader's functions has a pool of detours");

void hooks_add(const HookedFunction *functions, size_t count) {
    if (!detour_callback) {
        process.loaders_dlsym = definition_find_beside("dlsym", definition_find("dlinfo"));
        detour_callback = on_loader_call;
        for (size_t i = 0; i < HOOKS_IN_A_POOL; i++) {
            dlsym_pool.hooks[i] = detour_address(i);
            dlopen_pool.hooks[i] = detour_address(HOOKS_IN_A_POOL + i);
        }
    }
    _Atomic pid_t *place = wait_to_enter();
    process.pid = getpid();
    process.users++;
    bindings_turn_on(loader_functions, COUNT_OF(loader_functions));
    bindings_turn_on(functions, count);
    bindings_install();
    leave(place);
}

void hooks_remove(const HookedFunction *functions, size_t count) {
    _Atomic pid_t *place = wait_to_enter();
    bindings_turn_off(functions, count);
    if (--process.users == 0) {
        bindings_turn_off(loader_functions, COUNT_OF(loader_functions));
    }
    bindings_restore();
    leave(place);
}

bool hooks_need_maintenance(void) {
    return process.users > 0;
}

uint64_t hooks_maintain(JNIEnv *env) {
    (void)env;
    if (clock_now() >= process.scan_due) {
        uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        _Atomic pid_t *place = wait_to_enter();
        if (bindings_take_retry() || bindings_lack_a_library()) {
            bindings_install();
        }
        leave(place);
        process.scan_due = clock_now() + clock_pause_after(own_cpu, SCAN_PERIOD);
    }
    return process.scan_due;
}
