/* Samples every thread by the wall clock. For the writer alone, which makes a round in each interval.
 *
 * A thread that is asleep is never signalled, as that could cut its wait short. Its stack is walked from here,
 * and holds for as long as its CPU clock stands still. A run of such samples is one event. Only a thread that
 * is running gets a signal, and walks its own stack. */
#pragma once

#include "agent/writer/emit_context.h"
#include "options/kind_set.h"

/* A zeroed Wall is off. */
typedef struct {
    EmitContext *context;
    uint64_t interval;
    char filter[PATH_MAX];
    bool with_native_frames;
    struct Watch *watches;    /* one for each slot */
    Frame *frames;            /* room for a walk */
    uint64_t began;           /* the ticks of round 0 */
    uint64_t round, due;      /* the last that was made; the ticks of the next, or 0 before the first */
    uint64_t chance;          /* the state of a random sequence */
    bool has_paused;          /* the next round has been put off, after a stop */
    uint32_t active, dormant; /* threads, in the last round */
} Wall;

size_t wall_bytes_for_a_thread(void);

bool wall_init(Wall *wall, EmitContext *context, const KindSet *kinds, bool with_native_frames);
void wall_free(Wall *wall);

/* Makes a round if one is due. Returns the ticks at which to call again. */
uint64_t wall_tend(Wall *wall, uint64_t ticks);

/* Writes the runs that have been held for long enough, or all of them. `last` ends the sampling. */
void wall_settle(Wall *wall, bool all, bool last);

/* Call before the slot of an ended thread is freed. */
void wall_dismiss(Wall *wall, uint32_t slot);

/* For the parts. The first tells whether a thread's name lets it be sampled. The second makes a round among the
 * threads without a slot that stands for so many, and returns how many threads it covers. */
bool wall_wants(const Wall *wall, pid_t tid, const char *name);
size_t wall_sample_overflow(Wall *wall, uint64_t rounds);
