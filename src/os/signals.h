/* The signals that samples are taken on.
 *
 * Our handler is never uninstalled, and runs on a stack of its own. A signal that is not the sampler's goes to
 * the previous handler, or is ignored if there was none.
 *
 * An exec resets handlers but keeps pending signals, except those of timers, and a pending signal could kill
 * the new program. So perf must use a signal that is ignored by default, and the signals that we send ourselves
 * are marked as a timer's. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <ucontext.h>

#include "base/error.h"

/* In a mask as the kernel has it. */
#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
#define SYNCHRONOUS_SIGNALS                                                                                    \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |                      \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* Returns whether the signal was the sampler's. `sampler` is what signals_open_gate was given, or NULL after
 * signals_shut_gate. */
typedef bool (*SignalHandler)(void *sampler, const siginfo_t *info, ucontext_t *context);

/* `thread` is the signal for per-thread clocks and wall-clock samples, and `process` that for the process
 * timer. They differ so that our handler can unblock the second once it is on its own stack. If it stayed
 * blocked, the kernel would deliver it to a sleeping thread whenever the running one was in the handler. */
typedef struct {
    atomic_int thread, process;
    /* How often either was installed again, even with the same number. Timers must then be made again, since
     * one stops for good if its signal is ever ignored. */
    unsigned moves;
} SamplingSignals;

/* Installs the handler for the wanted signal, which then serves as both. For 0, it picks two free signals other
 * than SIGPROF. */
bool signals_take(SamplingSignals *signals, int wanted, SignalHandler handler, Error *error);

/* If another library has taken either signal, moves to a free one, if there is any. Returns whether `thread` is
 * ours afterwards. One caller at a time. */
bool signals_move(SamplingSignals *signals);

/* The address that the kernel has for our handler. */
uintptr_t signals_handler(void);

/* Whether our handler is still the signal's first. */
bool signals_still_ours(int number);

static inline bool signal_is_ignored_by_default(int number) {
    return number == SIGURG || number == SIGWINCH;
}

/* Why perf must not send this signal, or NULL. */
const char *signal_unfit_for_perf(int number, bool is_users_choice);

void signals_open_gate(void *sampler);

/* Returns true once no handler can still be using the sampler; false if one is stuck, as under a debugger. */
bool signals_shut_gate(void);

/* Signals a thread of this process. The signal arrives with the code SI_TIMER, and the value. */
void signals_send(int number, pid_t tid, uint64_t value);

/* Calls the function as our handler runs: on a stack of the pool, with signals blocked and errno kept. False if
 * no stack is free. Safe in a signal handler. */
bool signals_call_like_handler(void (*function)(void *), void *argument);
