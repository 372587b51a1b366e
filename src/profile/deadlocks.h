/* The threads that a recording says are deadlocked. It repeats that for as long as it goes on. */
#pragma once

#include "profile/profile.h"

typedef struct {
    uint64_t cycle;            /* the same for the threads of one deadlock */
    uint64_t identity, holder; /* of the thread, and of the one that it waits for */
    uint64_t since, last_seen; /* times */
    uint32_t thread;
    uint32_t lock, method; /* strings. The method is 0 if the stack is filtered out */
} DeadlockedThread;

void deadlocks_add(Profile *profile, DeadlockedThread member);

/* Puts each cycle's threads together, and warns. */
void deadlocks_finish(Profile *profile);

/* The thread that holds the lock which this one waits for, or 0. */
uint32_t deadlocks_holder_of(const Profile *profile, const DeadlockedThread *member);
