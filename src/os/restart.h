/* Makes a blocking call go on after our signal has cut it short.
 *
 * SA_RESTART leaves out poll, epoll_wait, nanosleep and all else that has a timeout. But we signal only threads
 * that are running, so such a call began microseconds ago, and can simply be made again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Finds out how the C library makes its calls, by interrupting one with this signal and value. The handler must
 * pass that on to the function below. */
void restart_prepare(int signal, uint64_t value);

/* For the signal handler. `was_busy` tells that the thread has worked within the last few milliseconds, and so
 * is not just coming out of a long wait. Where it is in doubt, the call keeps its EINTR. */
void restart_interrupted_call(ucontext_t *context, bool was_busy, uintptr_t our_handler);
