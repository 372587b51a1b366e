/* Clocks, in nanoseconds. All are safe in a signal handler. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "base/quantity.h"

/* 0 if the clock does not exist, as for a thread that has ended. */
static inline uint64_t clock_read(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec : 0;
}

static inline uint64_t clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

/* The CPU clock of any thread of this process, as the kernel numbers it. */
static inline clockid_t clock_of_thread(pid_t tid) {
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

static inline struct timespec clock_timespec(uint64_t nanoseconds) {
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

/* The scheduler's tick: the only moment at which the kernel looks at CPU timers. */
static inline uint64_t clock_tick(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec;
}

/* How long to wait before repeating a periodic task, so that it takes at most a 400th of a core even if there
 * are thousands of threads to visit. `began` is the calling thread's CPU time before the task. */
static inline uint64_t clock_pause_after(uint64_t began, uint64_t least) {
    uint64_t pause = 400 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    return pause > least ? pause : least;
}
