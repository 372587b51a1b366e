/* Corrects the weights of other writers' events where they are known to be wrong: Datadog's wall-clock samples,
 * and the JDK's first allocation sample of each thread. Both take a pass over the whole chunk first. */
#pragma once

#include "jfr/row.h"
#include "profile/profile.h"
#include "profile/settings.h"

/* It is kept from one chunk of a file to the next. */
typedef struct {
    Buffer *epochs;      /* of Datadog's wall clock, by time. They are the profile's, as they outlast a file */
    Table first_samples; /* by a thread's key, the weight for its first allocation sample, plus one */
    Table threads_sampled; /* the identities of the threads that have had their first sample */
    const EventRule *wall_rule, *allocation_rule; /* of the event types that those apply to */
} Corrections;

Corrections corrections_new(Profile *profile);

/* Whether corrections_apply can change the totals of these events, in the current chunk. */
static inline bool corrections_concern(const Corrections *corrections, const EventRule *rule) {
    return rule == corrections->wall_rule ||
           (rule == corrections->allocation_rule && corrections->first_samples.count);
}

/* Call for each chunk, before its events are taken. */
void corrections_find(Corrections *corrections, const Chunk *chunk, const Settings *settings);

/* Returns the total that an event should have. `thread` is its thread's key. */
uint64_t corrections_apply(Corrections *corrections, const EventRule *rule, uint64_t thread, uint64_t time,
                           uint64_t total);

/* Returns false if memory ran out meanwhile. */
bool corrections_free(Corrections *corrections);
