/* All that samplers share with the writer. They only add to it, so nothing the writer does can stop them. */
#pragma once

#include "os/bell.h"
#include "record/ring.h"
#include "record/roster.h"
#include "walk/frame.h"

typedef struct {
    uint64_t time;   /* by clock_now */
    uint32_t weight; /* how many samples were due */
    uint32_t slot;
    pid_t tid;                      /* 0, unless the slot does not name the thread; ... */
    char os_name[THREAD_NAME_SIZE]; /* ... then this does */
    uint32_t frame_count;
    bool truncated;
    CodePosition position;
    Frame frames[];
} Sample;

typedef struct {
    RingSet rings;
    Roster roster;
    uint32_t stack_depth;
    Bell writer_bell;
    atomic_bool writer_dozing;
} Inbox;

/* A sample being filled in. The functions below are safe in a signal handler. */
typedef struct {
    Claim claim;
    Sample *sample;
    Stack stack;
} Entry;

/* If the rings are full, counts the loss and returns false. */
static inline bool inbox_begin(Inbox *inbox, uint32_t slot, uint32_t weight, uint64_t time, Entry *entry) {
    entry->claim = rings_claim(&inbox->rings);
    if (!entry->claim.ring) {
        inbox->roster.slots[slot].ring_full += weight;
        return false;
    }
    entry->sample = entry->claim.record;
    *entry->sample = (Sample){.time = time, .weight = weight, .slot = slot};
    entry->stack = (Stack){.frames = entry->sample->frames, .limit = inbox->stack_depth};
    return true;
}

static inline void inbox_finish(Inbox *inbox, const Entry *entry) {
    entry->sample->frame_count = entry->stack.count;
    entry->sample->truncated = entry->stack.truncated;
    entry->sample->position = entry->stack.position;
    bool filling =
        rings_publish(&inbox->rings, entry->claim, sizeof(Sample) + entry->stack.count * sizeof(Frame));
    atomic_thread_fence(
        memory_order_seq_cst); /* pairs with the writer's, between dozing off and its last look */
    if (filling || inbox->writer_dozing) {
        bell_ring(&inbox->writer_bell);
    }
}
