/* The signals that samples are taken on.
 *
 * Our handler is never uninstalled, and runs on a stack of its own. A signal that the sampler does not claim
 * goes to whoever handled it before us, or is ignored if nobody did.
 *
 * An exec resets handlers and keeps pending signals, but for those of timers. So perf needs a signal that is
 * ignored by default, and what we send ourselves is marked as a timer's. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <ucontext.h>

#include "base/error.h"

/* Returns whether the signal was its own. `sampler` is NULL while the gate is shut. */
typedef bool (*SignalHandler)(void *sampler, const siginfo_t *info, ucontext_t *context);

/* For the threads' clocks and wall-clock samples, and for the timer on the whole process. That one has a signal
 * of its own, which our handler unblocks once it is on its own stack. Else the kernel would hand it to a
 * sleeping thread whenever it found the running one in the handler. */
typedef struct {
    atomic_int thread, process;
    unsigned moves; /* also to the same number: a timer stops for good if its signal is ever ignored */
} SamplingSignals;

/* Takes the wanted signal for both, or for 0 two free ones other than SIGPROF. */
bool signals_take(SamplingSignals *signals, int wanted, SignalHandler handler, Error *error);

/* Replaces each of the two that another library has taken, if one is free. Returns whether the threads' signal
 * is ours afterwards. One caller at a time. */
bool signals_move(SamplingSignals *signals);

/* The address that the kernel has for our handler. */
uintptr_t signals_handler(void);

/* Whether the signal still comes to us first. */
bool signals_still_ours(int number);

static inline bool signal_is_ignored_by_default(int number) {
    return number == SIGURG || number == SIGWINCH;
}

void signals_open_gate(void *sampler);

/* Returns true once no handler can still be using the sampler; false if one is stuck, as under a debugger. */
bool signals_shut_gate(void);

/* To a thread of this process. It arrives as SI_TIMER, with the value. */
void signals_send(int number, pid_t tid, uint64_t value);
