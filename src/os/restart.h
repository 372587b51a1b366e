/* Restarts a blocking system call that our signal has interrupted.
 *
 * SA_RESTART does not cover poll, epoll_wait, nanosleep or any other call with a timeout. But we signal only
 * threads that are running, so such a call began microseconds ago, and can be made again with the same
 * timeout. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Finds out how the C library makes blocking calls, by making two and interrupting them with this signal and
 * value. The signal handler must call restart_interrupted_call for that signal too. One caller at a time. */
void restart_prepare(int signal, uint64_t value);

/* False if the C library keeps no copy of what a call's result overwrites. On arm64 that is the first argument,
 * and musl and glibc from 2.41 keep none. */
bool restart_is_possible(void);

/* For the signal handler. `was_busy` says that the thread has used CPU within the last few milliseconds, and so
 * is not just coming out of a long wait. If a restart may be wrong, the call keeps its EINTR. */
void restart_interrupted_call(ucontext_t *context, bool was_busy, uintptr_t our_handler);
