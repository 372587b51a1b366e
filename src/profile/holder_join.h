/* Where the holders of locks were while others waited, in one chunk.
 *
 * Our recordings have samples of the holders. In others, the waits are joined with the samples of the thread
 * that each names: one of those takes the blame for the waiting that went on at its instant. Either way the
 * blame is made to add up to the waiting, under a note where the samples can't explain that. */
#pragma once

#include "profile/profile.h"

/* A zeroed HolderJoin is empty. Threads are the profile's. */
typedef struct {
    Buffer edges, holders, charges, samples;
    Table holder_of_thread;
} HolderJoin;

/* `holder` is 0 if it is unknown. The weight is the waiting that the span stands for. */
void holder_join_add_wait(HolderJoin *join, Profile *profile, uint32_t holder, TimeRange range,
                          uint64_t weight);

/* For a sample that is known to be a holder's. Such a chunk's waits are added with no holder. */
void holder_join_add_holder_sample(HolderJoin *join, Bucket bucket, uint64_t time, uint64_t weight);

/* Call between the waits and the samples. */
void holder_join_index(HolderJoin *join);

/* How many threads were waiting for this one. */
double holder_join_waiters(const HolderJoin *join, const Profile *profile, uint32_t thread, uint64_t time);

void holder_join_charge(HolderJoin *join, const Profile *profile, Bucket bucket, uint64_t time, double waiting);
size_t holder_join_count_charges(const HolderJoin *join);

/* Adds the charges to the profile, and frees all. CPU samples cover only the time that holders ran. */
void holder_join_finish(HolderJoin *join, Profile *profile, KindId of_samples);
