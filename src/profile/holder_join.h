/* Builds the series of lock holders for one chunk: where the holders were while other threads waited.
 *
 * Our recordings have samples of the holders. In other recordings each wait names a holder, and is joined with
 * that thread's ordinary samples: a sample is charged with the waiting that went on at its instant. Either way
 * the charges are scaled to add up to the waiting. What no sample explains goes to a frame such as
 * [holder_off_cpu]. */
#pragma once

#include "profile/profile.h"

/* A zeroed HolderJoin is empty. Threads are the profile's. */
typedef struct {
    Buffer edges, holders, charges, samples;
    Table holder_of_thread;
} HolderJoin;

/* `holder` is 0 if it is unknown. `weight` is the waiting that this wait stands for, which is more than its
 * length if waits were sampled. */
void holder_join_add_wait(HolderJoin *join, Profile *profile, uint32_t holder, TimeRange range,
                          uint64_t weight);

/* For a sample that is known to be a holder's. Such a chunk's waits are added with no holder. */
void holder_join_add_holder_sample(HolderJoin *join, Bucket bucket, uint64_t time, uint64_t weight);

/* Call after the last wait, and before the functions below. */
void holder_join_index(HolderJoin *join);

/* How many threads were waiting for this thread at that time. */
double holder_join_waiters(const HolderJoin *join, const Profile *profile, uint32_t thread, uint64_t time);

void holder_join_charge(HolderJoin *join, const Profile *profile, Bucket bucket, uint64_t time, double waiting);
size_t holder_join_count_charges(const HolderJoin *join);

/* Adds the charges to the profile, and frees the join. `of_samples` is the kind of the samples that were
 * charged. CPU samples cover only the time that a holder ran, so they are never scaled up. */
void holder_join_finish(HolderJoin *join, Profile *profile, KindId of_samples);
