#include "os/fault_handler.h"

#include <dlfcn.h>
#include <signal.h>

#include "base/min_max.h"
#include "os/thread.h"

/* What GUARD_ENTRY emits. Each field holds the distance from itself to an instruction. */
typedef struct {
    int32_t load;
    int32_t resume;
} GuardEntry;

extern const GuardEntry guards_begin[] __asm__("__start_jplumb_guards") __attribute__((visibility("hidden")));
extern const GuardEntry guards_end[] __asm__("__stop_jplumb_guards") __attribute__((visibility("hidden")));

static const int faults[] = {SIGSEGV, SIGBUS};

/* Global, because the kernel passes a signal handler no argument. Set before the handler is installed. */
static struct {
    KernelAction host_actions[COUNT_OF(faults)];
    uintptr_t lowest_load, highest_load;
    void (*on_recovery)(void);
} handler = {.lowest_load = UINTPTR_MAX};

static uintptr_t target_of(const int32_t *field) {
    return (uintptr_t)field + (uintptr_t)(intptr_t)*field;
}

static bool resume_after_load(ucontext_t *context) {
    uintptr_t pc = (uintptr_t)CONTEXT_PC(context);
    if (pc < handler.lowest_load || pc > handler.highest_load) {
        return false; /* the JVM faults on purpose all the time, so this is the fast path */
    }
    for (const GuardEntry *guard = guards_begin; guard < guards_end; guard++) {
        if (target_of(&guard->load) == pc) {
            CONTEXT_PC(context) = (Register)target_of(&guard->resume);
            return true;
        }
    }
    return false;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    bool from_kernel = info->si_code > 0;
    if (from_kernel && resume_after_load(context)) {
        handler.on_recovery();
    } else {
        ((void (*)(int, siginfo_t *, void *))handler.host_actions[number == SIGBUS].handler)(number, info,
                                                                                             context);
    }
}

static KernelAction exchange_action(int number, const KernelAction *next) {
    KernelAction last = {0};
    bare_system_call(SYS_rt_sigaction, number, (long)next, (long)&last, sizeof last.mask);
    return last;
}

static bool belongs_to_host(const KernelAction *action, uintptr_t host) {
    Dl_info theirs, wanted;
    return (action->flags & SA_SIGINFO) && !(action->flags & SA_RESETHAND) &&
           dladdr((void *)action->handler, &theirs) && dladdr((void *)host, &wanted) &&
           theirs.dli_fbase == wanted.dli_fbase;
}

bool fault_handler_install(uintptr_t host, void (*on_recovery)(void)) {
    handler.on_recovery = on_recovery;
    for (const GuardEntry *guard = guards_begin; guard < guards_end; guard++) {
        handler.lowest_load = MIN(handler.lowest_load, target_of(&guard->load));
        handler.highest_load = MAX(handler.highest_load, target_of(&guard->load));
    }
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        handler.host_actions[i] = exchange_action(faults[i], NULL);
        if (!belongs_to_host(&handler.host_actions[i], host)) {
            return false;
        }
    }
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        KernelAction ours = handler.host_actions[i]; /* the JVM's handler relies on its own mask and flags */
        ours.handler = (uintptr_t)on_fault;
        KernelAction replaced = exchange_action(faults[i], &ours);
        if (replaced.handler !=
            handler.host_actions[i].handler) { /* another library installed one just now: restore it */
            exchange_action(faults[i], &replaced);
            return false;
        }
    }
    return true;
}

/* The flags count too. With SA_ONSTACK, a fault on a handler's stack would overwrite the sampling signal's
 * frame on the thread's alternate stack. */
bool fault_handler_is_in_front(void) {
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        KernelAction current = exchange_action(faults[i], NULL);
        if (current.handler != (uintptr_t)on_fault || current.flags != handler.host_actions[i].flags) {
            return false;
        }
    }
    return true;
}
