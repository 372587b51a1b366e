/* All that samplers share with the writer. They only add to it, so nothing the writer does can stop them. */
#pragma once

#include "jfr/account.h"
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

typedef enum { OBSERVED_RUNNING, OBSERVED_ALLOCATION, OBSERVED_MONITOR, OBSERVED_PARK } ObservationType;

typedef struct {
    uint64_t length;  /* as it really was */
    uint64_t address; /* of the lock */
    uint64_t timeout; /* of a park: nanoseconds, or 0 for none ... */
    bool is_absolute; /* ... or milliseconds since 1970 */
    pid_t holder_tid; /* at most one of these two is not 0 */
    uint64_t holder_java_id;
} Wait;

/* Which of the tracker's objects an allocation is. The serial is 0 if it is none. */
typedef struct {
    uint64_t serial;
    uint32_t place;
} Ticket;

enum { LONGEST_CLASS_NAME = 512 };

/* A sample of any other kind. Its class's name follows its frames. */
typedef struct {
    ObservationType type;
    pid_t tid;
    uint64_t time;   /* by clock_now; a wait's end */
    uint64_t weight; /* the nanoseconds or bytes that it stands for */
    union {
        CodePosition position;
        Ticket ticket;
        Wait wait;
    };
    uint32_t frame_count, name_size;
    bool truncated;
    Frame frames[];
} Observation;

/* What samplers have added to an Account since the writer last looked. */
typedef struct {
    _Atomic uint64_t offered, thinned, ring_full, no_room;
} AccountNews;

/* A wall-clock signal carries this, plus the number of its thread's slot. */
#define WALL_COOKIE UINT64_C(0x6a706c7700000000)

typedef struct {
    RingSet rings;
    RingSet other_rings; /* of Observations, which so can't crowd out a Sample. Set up before the first */
    AccountNews news[ACCOUNT_COUNT];
    atomic_int wall_signal; /* 0 until wall-clock sampling may begin */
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

static inline void inbox_publish(Inbox *inbox, const RingSet *rings, Claim claim, size_t size) {
    bool filling = rings_publish(rings, claim, size);
    /* Pairs with the writer's, between dozing off and its last look. */
    atomic_thread_fence(memory_order_seq_cst);
    if (filling || inbox->writer_dozing) {
        bell_ring(&inbox->writer_bell);
    }
}

static inline void inbox_finish(Inbox *inbox, const Entry *entry) {
    entry->sample->frame_count = entry->stack.count;
    entry->sample->truncated = entry->stack.truncated;
    entry->sample->position = entry->stack.position;
    inbox_publish(inbox, &inbox->rings, entry->claim, sizeof(Sample) + entry->stack.count * sizeof(Frame));
}

/* Returns the room for its frames, which is none if the rings are full. */
static inline Stack inbox_begin_observation(Inbox *inbox, Claim *claim) {
    *claim = rings_claim(&inbox->other_rings);
    Observation *record = claim->record;
    return (Stack){.frames = record ? record->frames : NULL, .limit = inbox->stack_depth};
}

static inline void inbox_finish_observation(Inbox *inbox, Claim claim, const Stack *stack, Text class_name) {
    Observation *record = claim.record;
    record->frame_count = stack->count;
    record->truncated = stack->truncated;
    record->name_size = class_name.size < LONGEST_CLASS_NAME ? (uint32_t)class_name.size : LONGEST_CLASS_NAME;
    memcpy(record->frames + stack->count, class_name.data, record->name_size);
    inbox_publish(inbox, &inbox->other_rings, claim,
                  sizeof *record + stack->count * sizeof(Frame) + record->name_size);
}

static inline Text observed_class(const Observation *observation) {
    return (Text){(const char *)(observation->frames + observation->frame_count), observation->name_size};
}
