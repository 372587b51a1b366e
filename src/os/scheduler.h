/* Scheduler helpers for the poller, a thread that wakes at chosen moments to see which other threads are
 * running. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Makes the calling thread wake on time and, since Linux 6.12, preempt others when it does. It needs no
 * privilege, and the thread gains no greater share of the CPU. */
void scheduler_wake_promptly(void);

/* How often the threads of this process have been preempted, in total. */
uint64_t scheduler_count_preemptions(void);

/* Whether the caller preempted that thread of this process when it woke. `woke_at` is the caller's CPU time at
 * that moment. False for a thread that was already waiting for a CPU, and if the kernel does not tell. */
bool scheduler_has_displaced(pid_t tid, uint64_t woke_at);
