/* POSIX timers on CPU clocks. They work in any container, but fire only on the scheduler's tick. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int id;
} CpuTimer;

/* A stopped timer on a thread's clock that signals that thread; for tid 0, on the process's clock.
 * The signal carries `cookie` as its value. On failure errno says why. */
bool cpu_timer_create(CpuTimer *timer, pid_t tid, int signal, uint64_t cookie);

/* A first expiry of 0 stops the timer. Unless the timer has just been created, check
 * sandbox_allows(SANDBOX_TIMER_SET) first. */
void cpu_timer_set(CpuTimer timer, uint64_t first, uint64_t period);
void cpu_timer_delete(CpuTimer timer);
