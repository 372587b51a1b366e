/* Threads of our own. Deadlines are clock_now times. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/error.h"

/* Starts a thread with a small stack, deaf to the signals that the application may be waiting for. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument, Error *error);

/* False if the thread still runs at the deadline. */
bool thread_join_by(pthread_t thread, uint64_t deadline);

/* False if another thread still holds it at the deadline. */
bool mutex_lock_by(pthread_mutex_t *mutex, uint64_t deadline);

static inline pid_t thread_id(void) {
    return (pid_t)bare_system_call(SYS_gettid, 0, 0, 0, 0);
}
