#include "os/restart.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "os/guard.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/thread.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

/* Faults, the C library's two internal signals, the JVM's own, and those of profilers. No program relies on the
 * EINTR that they cause. */
#define HARMLESS_SIGNALS                                                                                       \
    (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGABRT) |      \
     BIT(SIGPIPE) | BIT(SIGXFSZ) | BIT(32) | BIT(33) | BIT(SIGUSR2) | BIT(62) | BIT(SIGPROF) | BIT(SIGURG))

enum { LAST_SIGNAL = 64, SHORT_TIMEOUT_MILLISECONDS = 20, DEEPEST_NUMBER = 16 * WORD };

/* From 2.41, glibc makes all blocking calls through one stub, whose caller keeps the call's number on the
 * stack. Its offset depends on the compiler, so it is learnt from a call of our own. It is global because it
 * describes the process's C library, for the signal handler. */
static struct {
    _Atomic Address pc; /* stored after the next two, and loaded before them */
    Address caller;
    size_t number_offset;
    _Atomic pid_t learner; /* the thread that is making that call */
} stub;

static void learn_stub(const ucontext_t *context) {
    Address sp = (Address)CONTEXT_SP(context);
    for (size_t offset = WORD; !stub.pc && offset <= DEEPEST_NUMBER; offset += WORD) {
        if (load_word(sp + offset) == SYS_ppoll) {
            stub.caller = load_word(context_return_address_slot(context));
            stub.number_offset = offset;
            stub.pc = (Address)CONTEXT_PC(context);
        }
    }
}

static long number_in_stub(const ucontext_t *context) {
    Address sp = (Address)CONTEXT_SP(context);
    bool is_known = (Address)CONTEXT_PC(context) == stub.pc &&
                    load_word(context_return_address_slot(context)) == stub.caller;
    return is_known ? (long)load_word(sp + stub.number_offset) : -1;
}

void restart_prepare(int signal, uint64_t value) {
    if (stub.pc || !sandbox_allows(SANDBOX_PPOLL)) {
        return;
    }
    sigset_t all, usual, only_ours;
    sigfillset(&all);
    only_ours = all;
    sigdelset(&only_ours, signal);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    signals_send(signal, thread_id(), value);
    stub.learner = thread_id();
    ppoll(NULL, 0, &(struct timespec){0}, &only_ours);
    stub.learner = 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static uintptr_t handler_of(int signal) {
    KernelAction action = {0};
    bare_system_call(SYS_rt_sigaction, signal, 0, (long)&action, sizeof action.mask);
    return action.handler;
}

/* Whether native code of the application handles any signal. If so, that signal may have caused the EINTR, and
 * the code may rely on it. All signals that are handled in Java share SIGQUIT's handler. */
static bool native_code_handles_signals(uintptr_t ours) {
    uintptr_t for_java = handler_of(SIGQUIT);
    for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
        uintptr_t handler = HARMLESS_SIGNALS & BIT(signal) ? 0 : handler_of(signal);
        if (handler > (uintptr_t)SIG_IGN && handler != ours && handler != for_java) {
            return true;
        }
    }
    return false;
}

/* The calls that depend on `was_busy` return EINTR even if their timeout has just expired, and a restart would
 * then double the wait. */
static bool can_repeat(long number, const ucontext_t *context, bool was_busy) {
    (void)context;
    switch (number) {
#ifdef SYS_poll /* newer processors have only the variants that take a signal mask */
    case SYS_poll: return was_busy || (int)CONTEXT_THIRD_ARGUMENT(context) <= SHORT_TIMEOUT_MILLISECONDS;
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_pselect6:
    case SYS_futex:
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg: return true;
    case SYS_ppoll:
    case SYS_accept:
    case SYS_accept4:
    case SYS_write:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop: return was_busy;
    default: return false;
    }
}

void restart_interrupted_call(ucontext_t *context, bool was_busy, uintptr_t our_handler) {
    if (!context_has_returned(context, -EINTR)) {
        return;
    }
    uint8_t code[CODE_BEFORE_SYSTEM_CALL];
    guard_refresh();
    guard_copy(code, (Address)CONTEXT_PC(context) - sizeof code, sizeof code);
    long number = system_call_number(code);
    if (stub.learner && stub.learner == thread_id()) {
        if (number < 0) {
            learn_stub(context);
        }
        return;
    }
    number = number < 0 ? number_in_stub(context) : number;
    if (can_repeat(number, context, was_busy) && !native_code_handles_signals(our_handler)) {
        context_repeat_system_call(context, number);
    }
}
