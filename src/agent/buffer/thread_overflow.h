/* The threads that found no slot in the roster, in a few bytes each, so that the wall clock can sample them at
 * random. It needs the roster's lock. A zeroed one with a capacity is empty, and takes its memory when first
 * used. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* So many of the newest, or of those last seen running, are sampled in every round. */
enum { RECENT_OVERFLOW = 16 };

typedef struct {
    _Atomic pid_t tid;     /* 0 for none */
    _Atomic uint32_t due;  /* the samples that its next signal stands for, ... */
    _Atomic uint16_t asks; /* ... and the rounds that have asked for them */
    bool is_recent;
    uintptr_t java_thread; /* or 0 */
} OverflowThread;

typedef struct {
    OverflowThread *_Atomic threads;
    uint32_t capacity, count;
    OverflowThread *recent[RECENT_OVERFLOW];
    uint32_t next_recent;
} ThreadOverflow;

/* NULL if it is not there. */
OverflowThread *overflow_find(const ThreadOverflow *overflow, pid_t tid);

/* Does nothing if there is no room. A JavaThread of 0 leaves the one that is known. */
void overflow_add(ThreadOverflow *overflow, pid_t tid, uintptr_t java_thread);

/* For the thread's own handler, without the lock: takes what is due. */
static inline uint32_t overflow_take_due(const ThreadOverflow *overflow, uint32_t place, pid_t tid) {
    OverflowThread *threads = overflow->threads;
    if (!threads || place >= overflow->capacity || threads[place].tid != tid) {
        return 0;
    }
    threads[place].asks = 0;
    return atomic_exchange(&threads[place].due, 0);
}

void overflow_make_recent(ThreadOverflow *overflow, pid_t tid);
void overflow_remove(ThreadOverflow *overflow, pid_t tid);
void overflow_free(ThreadOverflow *overflow);
