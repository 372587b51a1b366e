#include "os/restart.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include "os/guard.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/thread.h"

/* Faults, the C library's two internal signals, the JVM's own, and those of profilers. No program relies on the
 * EINTR that they cause. */
#define HARMLESS_SIGNALS                                                                                       \
    (SYNCHRONOUS_SIGNALS | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(32) |  \
     SIGNAL_BIT(33) | SIGNAL_BIT(SIGUSR2) | SIGNAL_BIT(62) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGURG))

enum { LAST_SIGNAL = 64, SHORT_TIMEOUT_MILLISECONDS = 20, STACK_WORDS = 17 };

/* The first arguments of our own two calls, which wait for no descriptor. The kernel checks only that the
 * pointer is a user's. */
#define MARKED_POINTER 0x6a706c00
#define MARKED_COUNT 777

/* musl, and glibc from 2.41, make all blocking calls through one stub. Where its caller keeps the value that
 * the result overwrites depends on the compiler, so it is learnt from two calls of our own: it is the place
 * that has the right value in both. It is global because it describes the process's C library, for the signal
 * handler. */
static struct {
    _Atomic Address pc; /* stored after the next two, and loaded before them */
    Address caller;
    ValuePlace place;
    _Atomic pid_t learner; /* the thread that is making those calls */
    volatile bool is_second_call;
    volatile struct {
        Address pc, caller;
        uint64_t places; /* a bit for each of candidate() */
    } seen;
    bool is_learnt, has_failed;
} stub;

static long value_at(const ucontext_t *context, ValuePlace place) {
    switch (place.kind) {
    case VALUE_IN_REGISTER: return (long)CONTEXT_REGISTERS(context)[place.where];
    case VALUE_ON_STACK: return (long)load_word((Address)CONTEXT_SP(context) + (Address)place.where);
    default: return place.where;
    }
}

static ValuePlace candidate(long number) {
    return number < STACK_WORDS ? (ValuePlace){VALUE_ON_STACK, number * (long)WORD}
                                : (ValuePlace){VALUE_IN_REGISTER, number - STACK_WORDS};
}

/* restart_prepare must not work out the expected value, or one of its own registers might hold that. */
static void note_places(const ucontext_t *context) {
    long expected = stub.is_second_call ? OVERWRITTEN_BY_RESULT(SYS_pselect6, MARKED_COUNT)
                                        : OVERWRITTEN_BY_RESULT(SYS_ppoll, MARKED_POINTER);
    stub.seen.pc = (Address)CONTEXT_PC(context);
    stub.seen.caller = (Address)value_at(context, leaf_return_address());
    for (long number = 0; number < STACK_WORDS + CONTEXT_REGISTER_COUNT; number++) {
        if (value_at(context, candidate(number)) != expected) {
            stub.seen.places &= ~(UINT64_C(1) << number);
        }
    }
}

static ValuePlace place_in_stub(const ucontext_t *context) {
    bool is_known = (Address)CONTEXT_PC(context) == stub.pc &&
                    (Address)value_at(context, leaf_return_address()) == stub.caller;
    return is_known ? stub.place : (ValuePlace){.kind = VALUE_UNKNOWN};
}

/* Where the trial calls could not be made, a number is likely to be in the code, and an argument is not. */
bool restart_is_possible(void) {
    return stub.pc ? stub.place.kind != VALUE_UNKNOWN : !stub.has_failed || OVERWRITTEN_BY_RESULT(true, false);
}

void restart_prepare(int signal, uint64_t value) {
    if (stub.is_learnt ||
        (stub.has_failed = !sandbox_allows(SANDBOX_PPOLL) || !sandbox_allows(SANDBOX_PSELECT))) {
        return;
    }
    sigset_t all, usual, only_ours;
    sigfillset(&all);
    only_ours = all;
    sigdelset(&only_ours, signal);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    stub.is_second_call = false;
    stub.seen.pc = 0;
    stub.learner = thread_id();
    stub.seen.places = (UINT64_C(1) << (STACK_WORDS + CONTEXT_REGISTER_COUNT)) - 1;
    signals_send(signal, thread_id(), value);
    ppoll((struct pollfd *)MARKED_POINTER, 0, &(struct timespec){0}, &only_ours);
    Address first_pc = stub.seen.pc, first_caller = stub.seen.caller;
    stub.seen.pc = 0;
    stub.is_second_call = true;
    signals_send(signal, thread_id(), value);
    pselect(MARKED_COUNT, NULL, NULL, NULL, &(struct timespec){0}, &only_ours);
    stub.learner = 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    stub.is_learnt = first_pc && stub.seen.pc;
    stub.has_failed = !stub.is_learnt;
    if (stub.is_learnt && first_pc == stub.seen.pc) {
        bool is_found = stub.seen.places && first_caller == stub.seen.caller;
        stub.caller = first_caller;
        stub.place =
            is_found ? candidate(__builtin_ctzll(stub.seen.places)) : (ValuePlace){.kind = VALUE_UNKNOWN};
        stub.pc = first_pc;
    }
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
        uintptr_t handler = HARMLESS_SIGNALS & SIGNAL_BIT(signal) ? 0 : handler_of(signal);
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
    case SYS_ppoll: /* this and the next have left the remaining time in their argument */
    case SYS_pselect6:
    case SYS_futex:
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg: return true;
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
    if (stub.learner && stub.learner == thread_id()) {
        note_places(context);
        return;
    }
    ValuePlace place = overwritten_value_in_code(code);
    place = place.kind ? place : place_in_stub(context);
    long overwritten = value_at(context, place);
    if (place.kind && can_repeat(system_call_number(context, overwritten), context, was_busy) &&
        !native_code_handles_signals(our_handler)) {
        context_repeat_system_call(context, overwritten);
    }
}
