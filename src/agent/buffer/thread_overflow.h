/* The threads that found no slot in the thread table, in a few bytes each, so that wall-clock sampling can pick
 * among them at random. It needs the thread table's lock. A zeroed one with a capacity is empty, and allocates
 * its memory when first used. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* This many threads, the newest or those last seen running, are sampled in every round. */
enum { RECENT_OVERFLOW = 16 };

typedef struct {
    _Atomic pid_t tid;     /* 0 for none */
    _Atomic uint32_t due;  /* the number of samples that its next signal counts for */
    _Atomic uint16_t asks; /* rounds that have signalled it since it last answered */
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

/* Does nothing if there is no room. A `java_thread` of 0 keeps the one already stored. */
void overflow_add(ThreadOverflow *overflow, pid_t tid, uintptr_t java_thread);

/* For the thread's own signal handler, without the lock: returns `due`, and resets it. */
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
