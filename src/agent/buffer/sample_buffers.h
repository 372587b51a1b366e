/* The first stage of the pipeline: all that the threads which take samples share with the writer thread.
 *
 * A thread reserves room in a ring (ring.h), walks its stack straight into an Event (event.h), and submits it.
 * It takes no lock and never waits, so nothing that the writer does can stop it. If the rings are full, it
 * counts the loss instead. Events name their thread by its slot in the thread table (thread_table.h).
 *
 * Sources rarely use the functions here. A signal handler calls signal_sample.h, and a callback from the JVM
 * calls producer.h, which also samples a flood of events down (throttle.h). */
#pragma once

#include "agent/buffer/event.h"
#include "agent/buffer/ring.h"
#include "agent/buffer/thread_table.h"
#include "os/wake_event.h"

/* Additions to a kind's line in the ledger, since the writer last took them. */
typedef struct {
    _Atomic uint64_t offered, thinned;     /* numbers of events */
    _Atomic uint64_t ring_full, no_memory; /* weights that were lost */
} KindCounters;

/* More of the same, for the counts that every event of a flood adds to. */
typedef struct {
    alignas(64) _Atomic uint32_t changed; /* a bit for each stripe, set after its counts */
    struct {
        alignas(64) _Atomic uint64_t offered;
        _Atomic uint64_t thinned;
    } stripes[STRIPES];
} StripedCounters;

typedef struct {
    RingSet urgent_rings; /* separate, so that a flood of another kind can't crowd out these events */
    RingSet rings;
    bool is_urgent[KIND_COUNT]; /* see Emitter */
    KindCounters counters[KIND_COUNT];
    StripedCounters striped_counters[KIND_COUNT];
    ThreadTable threads;
    uint32_t stack_depth;
    WakeEvent writer_wake;
    atomic_bool writer_is_idle; /* it sleeps until it is woken, and not just until its next drain */
} SampleBuffers;

/* An event that is being filled in. The functions below are safe in a signal handler. */
typedef struct {
    Claim claim;
    Event *event; /* not initialised */
    Stack stack;  /* the room for its frames */
} Reservation;

static inline RingSet *buffers_rings_of(SampleBuffers *buffers, KindId kind) {
    return buffers->is_urgent[kind] ? &buffers->urgent_rings : &buffers->rings;
}

static inline void buffers_count(SampleBuffers *buffers, KindId kind, uint64_t offered, uint64_t thinned) {
    StripedCounters *counters = &buffers->striped_counters[kind];
    unsigned stripe = own_stripe();
    counters->stripes[stripe].offered += offered;
    if (thinned) {
        counters->stripes[stripe].thinned += thinned;
    }
    if (!(counters->changed >> stripe & 1)) {
        counters->changed |= UINT32_C(1) << stripe;
    }
}

/* False if the rings are full. The caller then counts the loss. */
static inline bool buffers_reserve(SampleBuffers *buffers, KindId kind, Reservation *room) {
    room->claim = rings_claim(buffers_rings_of(buffers, kind));
    room->event = room->claim.record;
    room->stack = (Stack){.frames = room->event ? room->event->frames : NULL, .limit = buffers->stack_depth};
    return room->event != NULL;
}

/* Text that is too long is truncated. Urgent events have no room for text. */
static inline void buffers_submit(SampleBuffers *buffers, const Reservation *room, Text text) {
    Event *event = room->event;
    size_t longest = buffers->is_urgent[event->kind] ? 0 : LONGEST_EVENT_TEXT;
    event->frame_count = room->stack.count;
    event->truncated = room->stack.truncated;
    event->text_size = (uint32_t)(text.size < longest ? text.size : longest);
    if (event->text_size) {
        memcpy(event->frames + event->frame_count, text.data, event->text_size);
    }
    bool is_filling = rings_publish(buffers_rings_of(buffers, event->kind), room->claim,
                                    event_size(event->frame_count, event->text_size));
    /* Pairs with the fence in the writer's sleep_until_due: either it sees this event, or we see it idle. */
    atomic_thread_fence(memory_order_seq_cst);
    if (is_filling || buffers->writer_is_idle) {
        wake_event_signal(&buffers->writer_wake);
    }
}
