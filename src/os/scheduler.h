/* What a thread that must see other threads at a chosen moment needs from the scheduler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Has the calling thread wake on time, and since Linux 6.12 preempt others as it does. It needs no privilege,
 * and gains no greater share of the CPU. */
void scheduler_wake_promptly(void);

/* How often the threads of this process have been preempted. The kernel adds that up over all of them. */
uint64_t scheduler_count_preemptions(void);

/* Whether a thread of this process lost its CPU to the caller, which woke when its own CPU time was `woke_at`.
 * False for one that was waiting for a CPU already, and if the kernel does not tell. */
bool scheduler_has_displaced(pid_t tid, uint64_t woke_at);
