/* os/ wraps what jplumb needs from Linux. It knows nothing of the JVM, but it runs inside someone else's
 * process, where a seccomp filter may kill on an unusual system call and any library may take a signal.
 *
 *   thread, gate, wake_event          our own threads, and how they synchronise
 *   clock, cpu_timer, scheduler       time, timers on CPU time, and preemption
 *   perf, perf_sample, counters       perf events
 *   signals, handler_stack, restart   the sampling signal's handler, its stacks, and interrupted system calls
 *   guard, fault_handler, own_memory  loads from addresses that may be unmapped; begin with guard.h
 *   sandbox, proc, cgroup             what seccomp allows, and what /proc and the control groups say
 *   file, temp_file                   whole reads and writes, and files that replace others atomically
 *   file_lock, file_rule              who uses a file, and when it may be replaced or deleted
 *   channel                           the socket between the command and the agent
 *
 * A function is safe in a signal handler only if its header says so. Such a function takes no lock, allocates
 * nothing and uses no thread-local variable. Times are in nanoseconds, and deadlines are clock_now times.
 *
 * This header is for threads of our own. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/error.h"

/* Starts a thread with a small stack. It blocks the signals that the application may be waiting for. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument, Error *error);

/* False if the thread still runs at the deadline. */
bool thread_join_by(pthread_t thread, uint64_t deadline);

/* False if another thread still holds it at the deadline. */
bool mutex_lock_by(pthread_mutex_t *mutex, uint64_t deadline);

static inline pid_t thread_id(void) {
    return (pid_t)bare_system_call(SYS_gettid, 0, 0, 0, 0);
}
