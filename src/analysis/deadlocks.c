#include "analysis/deadlocks.h"

static int by_cycle(const void *left, const void *right, void *unused) {
    (void)unused;
    const DeadlockedThread *a = &((const DeadlockEdge *)left)->waiter,
                           *b = &((const DeadlockEdge *)right)->waiter;
    return a->cycle != b->cycle ? (a->cycle < b->cycle ? -1 : 1)
                                : (a->thread > b->thread) - (a->thread < b->thread);
}

void deadlocks_find(const Profile *profile, Buffer *edges) {
    const Buffer *threads = &profile->deadlocked.threads;
    for (size_t i = 0; i < BUFFER_COUNT(threads, DeadlockedThread); i++) {
        DeadlockedThread waiter = BUFFER_ITEMS(threads, DeadlockedThread)[i];
        const DeadlockedThread *holder = deadlocked_find(&profile->deadlocked, waiter.holder);
        buffer_append(edges, &(DeadlockEdge){waiter, .holder = holder ? holder->thread : 0},
                      sizeof(DeadlockEdge));
    }
    buffer_sort(edges, sizeof(DeadlockEdge), by_cycle, NULL);
    for (size_t i = 0; i < BUFFER_COUNT(edges, DeadlockEdge); i++) {
        DeadlockEdge *edge = BUFFER_ITEMS(edges, DeadlockEdge) + i;
        edge->begins_cycle = i == 0 || edge->waiter.cycle != edge[-1].waiter.cycle;
    }
}
