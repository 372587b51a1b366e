/* The signal that samples are taken on.
 *
 * Its handler is never uninstalled, because a late signal would then kill the process. A signal that the
 * sampler does not claim goes to whoever handled it before us, or is ignored if nobody did. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#include "base/error.h"

/* Returns whether the signal was its own. `sampler` is NULL while the gate is shut. */
typedef bool (*SignalHandler)(void *sampler, const siginfo_t *info, const ucontext_t *context);

/* Takes the wanted signal, or for 0 a free one other than SIGPROF and `except`. Returns its number, or 0. */
int signals_take(int wanted, int except, SignalHandler handler, Error *error);

/* Whether the signal still comes to us first. */
bool signals_still_ours(int number);

void signals_open_gate(void *sampler);

/* Returns true once no handler can still be using the sampler; false if one is stuck, as under a debugger. */
bool signals_shut_gate(void);

/* To a thread of this process. It arrives as SI_QUEUE, with the value. */
void signals_send(int number, pid_t tid, uint64_t value);
