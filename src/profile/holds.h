/* Where the holders of locks were while others waited: a join of one chunk's waits and samples.
 *
 * A sample of a holder takes the blame for the waiting that went on at its instant. Each holder's blame is then
 * made to add up to the waiting that it caused, under a note where its samples can't explain that. */
#pragma once

#include "profile/profile.h"

/* A zeroed Holds is empty. Threads are the profile's. */
typedef struct {
    Buffer edges, holders, blames;
    Table holder_of_thread;
} Holds;

/* `holder` is 0 if it is unknown. The weight is the waiting that the span stands for. */
void holds_add_wait(Holds *holds, Profile *profile, uint32_t holder, Span span, uint64_t weight);

/* Call between the waits and the samples. */
void holds_index(Holds *holds);

/* How many threads were waiting for this one. */
double holds_waiters(const Holds *holds, const Profile *profile, uint32_t thread, uint64_t time);

void holds_blame(Holds *holds, const Profile *profile, Cell cell, uint64_t time, double waiting);
size_t holds_count_blames(const Holds *holds);

/* Adds the blames to the profile, and frees all. CPU samples cover only the time that holders ran. */
void holds_finish(Holds *holds, Profile *profile, Kind of_samples);
