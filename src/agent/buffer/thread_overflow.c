#include "agent/buffer/thread_overflow.h"

#include "base/memory.h"
#include "base/random.h"

enum { WINDOW = 32 }; /* a thread is in one of this many entries, starting at its hash */

/* The entry in the window of `tid` that holds the id `wanted`. */
static OverflowThread *search(const ThreadOverflow *overflow, pid_t tid, pid_t wanted) {
    uint64_t first = random_below((uint64_t)tid, overflow->capacity);
    for (uint32_t step = 0; overflow->threads && step < WINDOW; step++) {
        OverflowThread *thread = &overflow->threads[(first + step) % overflow->capacity];
        if (thread->tid == wanted) {
            return thread;
        }
    }
    return NULL;
}

OverflowThread *overflow_find(const ThreadOverflow *overflow, pid_t tid) {
    return overflow->count && tid ? search(overflow, tid, tid) : NULL;
}

void overflow_add(ThreadOverflow *overflow, pid_t tid, uintptr_t java_thread) {
    if (!overflow->threads) {
        overflow->threads = memory_allocate(overflow->capacity * sizeof(OverflowThread));
    }
    OverflowThread *thread = overflow_find(overflow, tid);
    if (!thread && (thread = search(overflow, tid, 0))) {
        *thread = (OverflowThread){.tid = tid};
        overflow->count++;
        overflow_make_recent(overflow, tid);
    }
    if (thread && java_thread) {
        thread->java_thread = java_thread;
    }
}

void overflow_make_recent(ThreadOverflow *overflow, pid_t tid) {
    OverflowThread *thread = overflow_find(overflow, tid);
    if (thread && !thread->is_recent) {
        OverflowThread **place = &overflow->recent[overflow->next_recent++ % RECENT_OVERFLOW];
        if (*place) {
            (*place)->is_recent = false;
        }
        *place = thread;
        thread->is_recent = true;
    }
}

void overflow_remove(ThreadOverflow *overflow, pid_t tid) {
    OverflowThread *thread = overflow_find(overflow, tid);
    for (uint32_t i = 0; thread && i < RECENT_OVERFLOW; i++) {
        overflow->recent[i] = overflow->recent[i] == thread ? NULL : overflow->recent[i];
    }
    if (thread) {
        *thread = (OverflowThread){0};
        overflow->count--;
    }
}

void overflow_free(ThreadOverflow *overflow) {
    memory_free(overflow->threads, overflow->capacity * sizeof(OverflowThread));
}
