/* Samples every thread by the wall clock, running or asleep.
 *
 * Once in each interval the writer thread makes a round: it examines the threads (rounds.c, and overflow.c for
 * threads with no slot). It never signals a sleeping thread, as that could end its wait early. Instead it walks
 * that thread's stack from outside (sleeping_thread.h), and the stack stays valid until the thread's CPU clock
 * advances. Consecutive samples of that stack are written as one event, a batch. Only a running thread gets a
 * signal, and walks its own stack.
 *
 * Rounds don't see unmounted virtual threads: agent/sources/waits/ records their time. wall_events.c writes all
 * of these samples, and wall.c is the Source. */
#pragma once

#include "agent/sources/waits/waits.h"

/* Event.type, after those of wait_events.h. Its payload is a CodePosition. */
enum { WALL_EVENT_RUNNING = WAIT_EVENT_WALL_TYPES };

/* What is known of one thread. Times are in rounds, unless it says otherwise. */
typedef struct {
    _Atomic uint64_t due;  /* for its handler: the nanoseconds that its next sample stands for */
    pid_t tid;             /* 0 until a round has seen the slot */
    uint32_t name_version; /* ThreadSlot.name_version when its name was last checked */
    uint32_t stack;        /* in the stack trie, while it is asleep; else 0 */
    uint32_t mounted;      /* likewise its MountedThread, if that has a different name */
    bool truncated, excluded;
    bool is_filtered_out;           /* by its name; Java code can still have added it */
    uint64_t first_seen, last_seen; /* in ticks: when the unwritten part of its sleep was seen */
    uint64_t cpu;
    uint64_t written_until, sampled_until; /* the rounds between these two are an unwritten batch */
    uint64_t next_visit, block_end;
    uint64_t last_active;
} WallThread;

typedef struct {
    SampleBuffers *buffers;
    ThreadTracker *tracker;
    uint64_t interval;
    char filter[PATH_MAX];
    bool with_native_frames;
    Frame *frames;               /* room for a walk */
    WallThread *_Atomic threads; /* one for each slot. Set after the fields above */
    _Atomic uint64_t started_at; /* by clock_now; 0 until the source starts */

    /* The writer's. */
    EmitContext *context;
    uint64_t began;           /* the ticks of round 0 */
    uint64_t round, due;      /* the last round; the ticks of the next, or 0 before the first */
    uint64_t random_state;    /* a counter for random_below */
    bool has_paused;          /* the next round is delayed, after the process was suspended */
    uint32_t active, dormant; /* numbers of threads, in the last round */
} Wall;

/* rounds.c: the hooks of the Emitter. */
uint64_t wall_rounds_tick(void *wall, EmitContext *context, uint64_t ticks);
void wall_rounds_flush(void *wall, EmitContext *context, FlushReason reason);
void wall_rounds_end_thread(void *wall, uint32_t slot);

/* overflow.c: samples the threads that have no slot, with the weight of `rounds` rounds. Returns how many such
 * threads there are. */
size_t wall_sample_overflow(Wall *wall, uint64_t rounds);

/* wall_events.c */

/* Whether a thread's name lets it be sampled. */
bool wall_wants(const Wall *wall, pid_t tid, const char *name);

/* Evenly spaced samples of one stack. */
typedef struct {
    uint64_t first, span; /* in ticks */
    uint64_t count, state;
} WallBatch;

/* `thread` and `stack` are keys in the constant pools. */
void wall_events_write(const EmitContext *context, WallBatch batch, uint64_t thread, uint64_t stack);

void wall_events_emit(void *wall, EmitContext *context, const Event *event);
