/* Samples every thread by the wall clock, running or asleep.
 *
 * The writer thread makes a round in each interval (rounds.c, and overflow.c for threads with no slot). It
 * never signals a thread that is asleep, as that could cut its wait short. Instead it walks that thread's stack
 * from outside (sleeper.h), and the stack holds for as long as the thread's CPU clock stands still. A run of
 * such samples is one event. Only a running thread gets a signal, and walks its own stack.
 *
 * A virtual thread that is off its carrier is in no round: agent/sources/waits/ records its time. wall_events.c
 * writes all of these, and wall.c is the Source. */
#pragma once

#include "agent/sources/waits/waits.h"

/* Event.type, after those of wait_events.h. Its payload is a CodePosition. */
enum { WALL_EVENT_RUNNING = WAIT_EVENT_WALL_TYPES };

/* What is known of one thread. Times are in rounds, unless it says otherwise. */
typedef struct {
    _Atomic uint64_t due;  /* for its handler: the nanoseconds that its next sample stands for */
    pid_t tid;             /* 0 until a round has seen the slot */
    uint32_t name_version; /* ThreadSlot.namings when its name was last checked */
    uint32_t stack;        /* in the stack trie, while it is asleep; else 0 */
    uint32_t mounted;      /* likewise, its MountedThread if that has another name */
    bool truncated, excluded;
    bool is_filtered_out;           /* by its name; Java code can have added it all the same */
    uint64_t first_seen, last_seen; /* in ticks: when the part of its sleep that is not written yet was seen */
    uint64_t cpu;
    uint64_t written_until,
        sampled_until; /* the rounds between these are of the sleeping stack, and not written yet */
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

    /* The writer's. */
    EmitContext *context;
    uint64_t began;           /* the ticks of round 0 */
    uint64_t round, due;      /* the last that was made; the ticks of the next, or 0 before the first */
    uint64_t random_state;    /* the state of a random sequence */
    bool has_paused;          /* the next round has been put off, after the process was stopped */
    uint32_t active, dormant; /* threads, in the last round */
} Wall;

/* rounds.c: the hooks of the Emitter. */
uint64_t wall_rounds_tick(void *wall, EmitContext *context, uint64_t ticks);
void wall_rounds_flush(void *wall, EmitContext *context, FlushReason reason);
void wall_rounds_end_thread(void *wall, uint32_t slot);

/* overflow.c: samples the threads that have no slot, for so many rounds. Returns how many there are. */
size_t wall_sample_overflow(Wall *wall, uint64_t rounds);

/* wall_events.c */

/* Whether a thread's name lets it be sampled. */
bool wall_wants(const Wall *wall, pid_t tid, const char *name);

/* Samples of one stack, at even steps. */
typedef struct {
    uint64_t first, span; /* in ticks */
    uint64_t count, state;
} WallBatch;

/* The last two are keys. */
void wall_events_write(const EmitContext *context, WallBatch batch, uint64_t thread, uint64_t stack);

void wall_events_emit(void *wall, EmitContext *context, const Event *event);
