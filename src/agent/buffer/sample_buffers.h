/* All that samplers share with the writer. They only add to it, so nothing the writer does can stop them. */
#pragma once

#include "agent/buffer/ring.h"
#include "agent/buffer/thread_table.h"
#include "agent/hotspot/mounted.h"
#include "agent/walk/frame.h"
#include "ledger/kind_ledger.h"
#include "os/signals.h"
#include "os/wake_event.h"

typedef struct {
    uint64_t time;   /* by clock_now */
    uint32_t weight; /* how many samples were due */
    uint32_t slot;
    pid_t tid;                      /* 0, unless the slot does not name the thread; ... */
    char os_name[THREAD_NAME_SIZE]; /* ... then this does */
    MountedThread mounted;
    uint32_t frame_count;
    bool truncated;
    CodePosition position;
    Frame frames[];
} Sample;

typedef enum {
    OBSERVED_RUNNING,
    OBSERVED_UNMOUNTED, /* wall-clock samples of a virtual thread that was off its carrier */
    OBSERVED_ALLOCATION,
    OBSERVED_MONITOR,
    OBSERVED_PARK,
    OBSERVED_HOLDER,   /* of a lock that others wait for; with no frames if it is unknown */
    OBSERVED_DEADLOCK, /* one wait of a cycle. Its weight names the cycle */
    OBSERVED_EVENT,    /* one that is counted */
    OBSERVED_CALL,
    OBSERVED_SPAN,
    OBSERVED_VISIT,
} ObservationType;

static inline KindId account_of(ObservationType type) {
    static const KindId kind_ledgers[] = {KIND_WALL, KIND_WALL,    KIND_ALLOC, KIND_LOCK, KIND_LOCK, KIND_LOCK,
                                          KIND_LOCK, KIND_COUNTED, KIND_TRACE, KIND_SPAN, KIND_SPAN};
    return kind_ledgers[type];
}

typedef struct {
    uint64_t length;  /* as it really was */
    uint64_t address; /* of the lock */
    uint64_t timeout; /* of a park: nanoseconds, or 0 for none ... */
    bool is_absolute; /* ... or milliseconds since 1970 */
    bool is_open;     /* it goes on after this part */
    pid_t holder_tid; /* at most one of these two is not 0 */
    uint64_t holder_java_id;
} Wait;

/* Which of the tracker's objects an allocation is. The serial is 0 if it is none. */
typedef struct {
    uint64_t serial;
    uint32_t place;
} Ticket;

/* Its thread's id is in `mounted`, even if that is a platform thread. */
typedef struct {
    uint64_t length, stayed, id;
    bool is_virtual;
} SpanPart;

enum { LONGEST_OBSERVED_TEXT = 2048 };

/* A sample of any other kind. A text follows its frames: its class's name, or a span's fields. */
typedef struct {
    ObservationType type;
    pid_t tid;
    uint64_t time;   /* by clock_now; the end of what has a length */
    uint64_t weight; /* the nanoseconds, bytes or events that it stands for */
    union {
        CodePosition position;
        Ticket ticket;
        Wait wait;
        SpanPart span;
        uint64_t length;
    };
    MountedThread mounted;
    uint32_t frame_count, text_size;
    bool truncated;
    Frame frames[];
} Event;

/* What samplers have added to an KindLedger since the writer last looked. */
typedef struct {
    _Atomic uint64_t offered, thinned, ring_full, no_room;
} KindCounters;

/* A wall-clock signal carries this, plus the number of its thread's slot. */
#define WALL_COOKIE UINT64_C(0x6a706c7700000000)

/* To a thread without a slot it carries this, plus its place in the overflow. */
#define OVERFLOW_COOKIE UINT64_C(0x6a706c6f00000000)

typedef struct {
    RingSet rings;
    atomic_bool counts_events; /* then `rings` hold Observations, and not Samples */
    RingSet other_rings;       /* of Observations, which so can't crowd out a Sample. */
    KindCounters news[KIND_COUNT];
    atomic_int wall_signal; /* 0 until the writer may signal threads */
    _Atomic uint64_t wall_interval;
    atomic_bool has_adopted; /* some waits, since the writer last looked */
    ThreadTable threads;
    uint32_t stack_depth;
    WakeEvent writer_wake;
    atomic_bool writer_dozing;
} SampleBuffers;

/* Has a running thread take the samples that its slot says are due. */
static inline void buffers_ask_thread(SampleBuffers *buffers, uint32_t slot, pid_t tid) {
    int signal = buffers->wall_signal;
    bool was_asked = atomic_exchange(&buffers->threads.slots[slot].is_asked, true);
    if (!was_asked || signal < SIGRTMIN) { /* real-time signals would pile up; the others can be lost */
        signals_send(signal, tid, WALL_COOKIE + slot);
    }
}

/* A sample being filled in. The functions below are safe in a signal handler. */
typedef struct {
    Claim claim;
    Sample *sample;
    Stack stack;
} Entry;

/* If the rings are full, counts the loss and returns false. */
static inline bool buffers_begin(SampleBuffers *buffers, uint32_t slot, uint32_t weight, uint64_t time,
                                 Entry *entry) {
    entry->claim = rings_claim(&buffers->rings);
    if (!entry->claim.ring) {
        buffers->threads.slots[slot].ring_full += weight;
        return false;
    }
    entry->sample = entry->claim.record;
    *entry->sample = (Sample){.time = time, .weight = weight, .slot = slot};
    entry->stack = (Stack){.frames = entry->sample->frames, .limit = buffers->stack_depth};
    return true;
}

static inline void buffers_publish(SampleBuffers *buffers, const RingSet *rings, Claim claim, size_t size) {
    bool filling = rings_publish(rings, claim, size);
    /* Pairs with the writer's, between dozing off and its last look. */
    atomic_thread_fence(memory_order_seq_cst);
    if (filling || buffers->writer_dozing) {
        wake_event_signal(&buffers->writer_wake);
    }
}

static inline void buffers_finish(SampleBuffers *buffers, const Entry *entry) {
    entry->sample->frame_count = entry->stack.count;
    entry->sample->truncated = entry->stack.truncated;
    entry->sample->position = entry->stack.position;
    buffers_publish(buffers, &buffers->rings, entry->claim,
                    sizeof(Sample) + entry->stack.count * sizeof(Frame));
}

/* Counted events take the place of CPU samples, and so have their rings. */
static inline RingSet *buffers_rings_for(SampleBuffers *buffers, ObservationType type) {
    return type == OBSERVED_EVENT ? &buffers->rings : &buffers->other_rings;
}

/* Returns the room for its frames, which is none if the rings are full. */
static inline Stack buffers_begin_observation(SampleBuffers *buffers, ObservationType type, Claim *claim) {
    *claim = rings_claim(buffers_rings_for(buffers, type));
    Event *record = claim->record;
    return (Stack){.frames = record ? record->frames : NULL, .limit = buffers->stack_depth};
}

static inline void buffers_finish_observation(SampleBuffers *buffers, Claim claim, const Stack *stack,
                                              Text text) {
    Event *record = claim.record;
    record->frame_count = stack->count;
    record->truncated = stack->truncated;
    record->text_size = text.size < LONGEST_OBSERVED_TEXT ? (uint32_t)text.size : LONGEST_OBSERVED_TEXT;
    memcpy(record->frames + stack->count, text.data, record->text_size);
    buffers_publish(buffers, buffers_rings_for(buffers, record->type), claim,
                    sizeof *record + stack->count * sizeof(Frame) + record->text_size);
}

static inline Text observed_text(const Event *observation) {
    return (Text){(const char *)(observation->frames + observation->frame_count), observation->text_size};
}

static inline size_t largest_observation(size_t stack_depth) {
    return sizeof(Event) + stack_depth * sizeof(Frame) + LONGEST_OBSERVED_TEXT;
}
