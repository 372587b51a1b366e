/* Records waits for locks, who holds the locks meanwhile, and deadlocks.
 *
 * The waits themselves are followed by agent/sources/waits/. Nothing reports that a lock is released, and a
 * busy one changes hands many times during one wait, so holders are sampled (holder_samples.c). Deadlocks are
 * looked for whenever the open waits are recorded (deadlocks.c). lock_events.c writes all three, and lock.c is
 * the Source. */
#pragma once

#include "agent/sources/waits/waits.h"

/* Event.type, after those of wait_events.h. Neither adds to the ledger. */
enum {
    LOCK_EVENT_HOLDER = WAIT_EVENT_LOCK_TYPES, /* with no frames if the holder is unknown */
    LOCK_EVENT_DEADLOCK,                       /* one wait of a cycle. Its weight is the cycle's id */
};

/* What a running holder is asked to record in its signal handler. */
typedef struct {
    _Atomic uint64_t due;   /* the waiting time that its next sample stands for */
    _Atomic uint16_t entry; /* of one of those waits, to check that it still holds the lock */
} HolderRequest;

typedef struct {
    SampleBuffers *buffers;
    ThreadTracker *tracker;
    WaitRecorder *waits;
    HolderRequest *_Atomic requests; /* one for each slot. Set after the fields above */

    /* The writer's. Times are clock_now's. */
    uint64_t interval; /* of the holders' samples */
    uint64_t round_due, round_end, last_wait;
    uint64_t random_state;
} Locks;

void lock_events_emit(void *locks, EmitContext *context, const Event *event);

/* Takes a round of samples if one is due. */
uint64_t holder_samples_tick(void *locks, EmitContext *context, uint64_t ticks);
void holder_samples_on_signal(void *locks, Signal *signal);

void deadlocks_find(WaitRecorder *recorder);
