/* The writer's work on the open waits of waits.h: cuts, deadlocks, and samples of the locks' holders. */
#pragma once

#include "agent/sources/waits/holders.h"
#include "agent/writer/observations.h"
#include "options/kind_set.h"

/* A zeroed Waiters is off. Times are clock_now's. */
typedef struct {
    Observations *observations;
    Event *scratch;
    uint64_t cut_due;
    uint64_t interval; /* of the holders' samples */
    uint64_t round_due, round_end, last_wait;
    uint64_t draws;
} Waiters;

bool waiters_prepare(Waiters *waiters, Observations *observations, const KindSet *kinds);
void waiters_free(Waiters *waiters);

/* Does what is due. Returns the ticks at which to call again, unless a new wait rings the writer's bell. */
uint64_t waiters_tend(Waiters *waiters);

/* Records every open wait up to now. */
void waiters_settle(Waiters *waiters);

/* For the parts. Fills the scratch with a waiting thread, its stack and its lock; false if it is not waiting.
 */
bool waiters_observe(Waiters *waiters, const WaitCopy *copy);
void deadlocks_find(Waiters *waiters);

/* Returns whether any thread was waiting for a lock. */
bool holder_samples_take(Waiters *waiters);
