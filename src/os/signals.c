#include "os/signals.h"

#include <errno.h>
#include <string.h>

#include "base/min_max.h"
#include "os/gate.h"
#include "os/handler_stack.h"
#include "os/thread.h"

/* The first two are ignored by default, which perf needs. The process timer can use any signal, so it leaves
 * those to the threads. */
static const int candidates[] = {SIGURG, SIGWINCH, SIGSTKFLT, SIGPWR, SIGVTALRM};
enum { FIRST_FOR_THREADS = 0, FIRST_FOR_PROCESS = 2 };

/* Global, because the kernel passes a signal handler no argument, and ours stays installed for good. */
static struct {
    _Atomic SignalHandler handler;
    atomic_int process_signal;
    Gate gate; /* lends the sampler to the handler */
    struct sigaction previous[NSIG];
    bool taken[NSIG];
} installed;

typedef struct {
    const siginfo_t *info;
    ucontext_t *context;
    uint64_t mask;
    bool is_ours;
} SignalDelivery;

static uint64_t bits_of(const sigset_t *set) {
    return *(const uint64_t *)(const void *)set;
}

static void set_mask(uint64_t mask) {
    bare_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
}

/* `interrupted` is `context`, or NULL if that is not known to be one. */
static void pass_on(int number, siginfo_t *info, void *context, const ucontext_t *interrupted) {
    const struct sigaction *action = &installed.previous[number];
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        return;
    }
    if (interrupted) {
        set_mask(bits_of(&interrupted->uc_sigmask) | bits_of(&action->sa_mask) | SIGNAL_BIT(number));
    }
    if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, info, context);
    } else {
        action->sa_handler(number);
    }
}

/* The mask is set again here, since another library's handler may be calling ours. Returning from the signal
 * restores it. */
__attribute__((noinline)) static void deliver_signal(void *argument) {
    SignalDelivery *delivery = argument;
    set_mask(delivery->mask);
    int interrupted_errno = errno;
    void *sampler = gate_enter(&installed.gate);
    delivery->is_ours = atomic_load(&installed.handler)(sampler, delivery->info, delivery->context);
    if (sampler) {
        gate_leave(&installed.gate);
    }
    errno = interrupted_errno;
}

/* The signal mask while we run on a stack of the pool. Other handlers must not run there, so nearly all is
 * blocked. The process timer's signal is let in, unless we came from the thread's alternate stack: the kernel
 * would take that stack for unused, and overwrite this signal's frame. */
static uint64_t mask_on_our_stack(int number, const ucontext_t *context) {
    const stack_t *alternate = &context->uc_stack;
    bool is_on_alternate =
        (uintptr_t)__builtin_frame_address(0) - (uintptr_t)alternate->ss_sp < alternate->ss_size;
    uint64_t blocked = bits_of(&context->uc_sigmask) | SIGNAL_BIT(number);
    return ~(SYNCHRONOUS_SIGNALS | (is_on_alternate ? 0 : SIGNAL_BIT(installed.process_signal) & ~blocked));
}

/* A library that got our handler from signal() calls it with the number alone, and so does the kernel on arm64
 * once signal() has put it back. The other two arguments then hold anything. Real ones are side by side in the
 * kernel's frame, a little further up this stack. */
static bool is_signal_frame(int number, const siginfo_t *info, const void *context) {
    enum { FARTHEST = 64 * 1024 };
    uintptr_t lower = MIN((uintptr_t)info, (uintptr_t)context),
              upper = MAX((uintptr_t)info, (uintptr_t)context);
    return lower - (uintptr_t)__builtin_frame_address(0) < FARTHEST && upper - lower >= sizeof *info &&
           upper - lower < LARGEST_SIGNAL_FRAME && info->si_signo == number;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    if (!is_signal_frame(number, info, context)) {
        pass_on(number, info, context, NULL);
        return;
    }
    SignalDelivery delivery = {info, context, ~SYNCHRONOUS_SIGNALS, false};
    HandlerStack *stack = handler_stack_take();
    if (stack) {
        delivery.mask = mask_on_our_stack(number, context);
        call_on_stack(stack->stack + sizeof stack->stack, deliver_signal, &delivery);
        handler_stack_release(stack);
    } else {
        deliver_signal(&delivery);
    }
    if (!delivery.is_ours) {
        pass_on(number, info, context, context);
    }
}

bool signals_call_like_handler(void (*function)(void *), void *argument) {
    HandlerStack *stack = handler_stack_take();
    if (!stack) {
        return false;
    }
    uint64_t blocked = ~SYNCHRONOUS_SIGNALS, earlier = 0;
    int callers_errno = errno;
    bare_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&blocked, (long)&earlier, sizeof blocked);
    call_on_stack(stack->stack + sizeof stack->stack, function, argument);
    handler_stack_release(stack);
    set_mask(earlier);
    errno = callers_errno;
    return true;
}

uintptr_t signals_handler(void) {
    return (uintptr_t)on_signal;
}

static struct sigaction action_of(int number) {
    struct sigaction current = {.sa_handler = SIG_IGN};
    sigaction(number, NULL, &current);
    return current;
}

/* SA_SIGINFO is lost if a library saves our handler and restores it with signal(). Without it, the handler
 * can't tell whose a signal is. */
bool signals_still_ours(int number) {
    struct sigaction current = action_of(number);
    return current.sa_sigaction == on_signal && (current.sa_flags & SA_SIGINFO);
}

/* A handler that was installed over ours passes signals on to ours. Installing ours over it again would make
 * the two call each other for ever, so it is left in place. */
static bool install(int number) {
    struct sigaction current = action_of(number);
    if (current.sa_sigaction != on_signal && installed.taken[number] && current.sa_handler != SIG_DFL) {
        return true;
    }
    installed.previous[number] = current.sa_sigaction == on_signal ? installed.previous[number] : current;
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* Two timers that are due at one tick must not put two of the kernel's frames on a nearly full stack. */
    memcpy(&ours.sa_mask, &(uint64_t){~SYNCHRONOUS_SIGNALS}, sizeof(uint64_t));
    return installed.taken[number] = sigaction(number, &ours, NULL) == 0;
}

/* Returns 0 if none is free. One that the application blocks would never arrive. */
static int take_free_signal(size_t first, int except) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = first; i < COUNT_OF(candidates); i++) {
        struct sigaction current = action_of(candidates[i]);
        if (candidates[i] != except && !sigismember(&blocked, candidates[i]) &&
            (current.sa_sigaction == on_signal || current.sa_handler == SIG_DFL) && install(candidates[i])) {
            return candidates[i];
        }
    }
    return 0;
}

static bool can_sample_with(int number) {
    return number == SIGSTKFLT || number == SIGPWR || number == SIGVTALRM || number == SIGPROF ||
           number == SIGUSR1 || signal_is_ignored_by_default(number) ||
           (number >= SIGRTMIN && number < SIGRTMAX - 2);
}

bool signals_take(SamplingSignals *signals, int wanted, SignalHandler new_handler, Error *error) {
    if (wanted && !can_sample_with(wanted)) {
        return fail(error, "signal %d belongs to the JVM or the system; try %d, %d or %d", wanted, SIGURG,
                    SIGSTKFLT, SIGPWR);
    }
    if (!handler_stacks_init()) {
        return fail(error, "out of memory");
    }
    installed.handler = new_handler;
    installed.process_signal =
        installed.process_signal ? installed.process_signal : candidates[FIRST_FOR_PROCESS];
    int thread = wanted ? wanted : take_free_signal(FIRST_FOR_THREADS, 0);
    int process = wanted ? wanted : take_free_signal(FIRST_FOR_PROCESS, thread);
    signals->thread = thread ? thread : candidates[FIRST_FOR_THREADS];
    signals->process = installed.process_signal = process ? process : signals->thread;
    return install(signals->thread) || fail(error, "cannot handle signal %d: %m", signals->thread);
}

static bool move(atomic_int *signal, size_t first, int except, unsigned *moves) {
    if (signals_still_ours(*signal)) {
        return true;
    }
    int next = take_free_signal(first, except);
    *signal = next ? next : *signal;
    *moves += next != 0;
    return next != 0;
}

bool signals_move(SamplingSignals *signals) {
    bool has_signal = move(&signals->thread, FIRST_FOR_THREADS, signals->process, &signals->moves);
    move(&signals->process, FIRST_FOR_PROCESS, signals->thread, &signals->moves);
    installed.process_signal = signals->process;
    return has_signal;
}

/* perf would queue real-time signals for a thread that blocks them, and a full queue sends a fatal SIGIO. */
const char *signal_unfit_for_perf(int number, bool is_users_choice) {
    return number >= SIGRTMIN ? "it is unsafe with a real-time signal"
           : !is_users_choice && !signal_is_ignored_by_default(number)
               ? "other libraries have taken SIGURG and SIGWINCH"
               : NULL;
}

void signals_open_gate(void *sampler) {
    gate_open(&installed.gate, sampler);
}

bool signals_shut_gate(void) {
    return gate_shut(&installed.gate);
}

void signals_send(int number, pid_t tid, uint64_t value) {
    siginfo_t info = {.si_signo = number, .si_code = SI_TIMER};
    info.si_value.sival_ptr = (void *)value;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, number, &info);
}
