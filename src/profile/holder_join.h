/* Where the holders of locks were while others waited, in one chunk.
 *
 * Our recordings have samples of the holders. In others, the waits are joined with the samples of the thread
 * that each names: one of those takes the blame for the waiting that went on at its instant. Either way the
 * blame is made to add up to the waiting, under a note where the samples can't explain that. */
#pragma once

#include "profile/profile.h"

/* A zeroed Holds is empty. Threads are the profile's. */
typedef struct {
    Buffer edges, holders, blames, samples;
    Table holder_of_thread;
} Holds;

/* `holder` is 0 if it is unknown. The weight is the waiting that the span stands for. */
void holds_add_wait(Holds *holds, Profile *profile, uint32_t holder, Span span, uint64_t weight);

/* For a sample that is known to be a holder's. Such a chunk's waits are added with no holder. */
void holds_add_sample(Holds *holds, Cell cell, uint64_t time, uint64_t weight);

/* Call between the waits and the samples. */
void holds_index(Holds *holds);

/* How many threads were waiting for this one. */
double holds_waiters(const Holds *holds, const Profile *profile, uint32_t thread, uint64_t time);

void holds_blame(Holds *holds, const Profile *profile, Cell cell, uint64_t time, double waiting);
size_t holds_count_blames(const Holds *holds);

/* Adds the blames to the profile, and frees all. CPU samples cover only the time that holders ran. */
void holds_finish(Holds *holds, Profile *profile, KindId of_samples);
