#include "os/restart.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "os/guard.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

/* Faults, the C library's two, the JVM's own, and those of profilers. Nobody counts on their EINTR. */
#define HARMLESS_SIGNALS                                                                                       \
    (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGABRT) |      \
     BIT(SIGPIPE) | BIT(SIGXFSZ) | BIT(32) | BIT(33) | BIT(SIGUSR2) | BIT(62) | BIT(SIGPROF) | BIT(SIGURG))

enum { LAST_SIGNAL = 64, SHORT_TIMEOUT_MILLISECONDS = 20 };

static uintptr_t handler_of(int signal) {
    KernelAction action = {0};
    bare_system_call(SYS_rt_sigaction, signal, 0, (long)&action, sizeof action.mask);
    return action.handler;
}

/* If so, the EINTR may be that handler's, and its owner may be waiting for it. Java's handlers are all the one
 * that SIGQUIT has. */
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

/* The calls of the last group give EINTR even if their time has just run out, and would then wait twice. */
static bool can_repeat(long number, const ucontext_t *context, bool was_busy) {
    switch (number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_select:
    case SYS_pselect6:
    case SYS_futex:
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg: return true;
    case SYS_poll: return was_busy || (int)CONTEXT_THIRD_ARGUMENT(context) <= SHORT_TIMEOUT_MILLISECONDS;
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
    if (can_repeat(number, context, was_busy) && !native_code_handles_signals(our_handler)) {
        context_repeat_system_call(context, number);
    }
}
