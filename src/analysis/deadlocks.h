/* Arranges the deadlocked threads by cycle, each with the thread that it waits for. */
#pragma once

#include "profile/profile.h"

typedef struct {
    DeadlockedThread waiter;
    uint32_t holder; /* the thread that holds its lock; 0 if unknown */
    bool begins_cycle;
} DeadlockEdge;

/* Fills an empty buffer with a DeadlockEdge for each thread. Those of one cycle are together. */
void deadlocks_find(const Profile *profile, Buffer *edges);
