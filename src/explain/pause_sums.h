/* Adds up the JVM's pauses, for collections.c and safepoints.c. */
#pragma once

#include "explain/rule.h"

typedef struct {
    uint64_t count, total, longest;
    uint32_t reason;       /* of the longest */
    uint32_t caller_stack; /* of the longest that has one */
} PauseSum;

/* How much of a pause counts; 0 leaves it out. */
typedef uint64_t (*PausePart)(const JvmPause *pause, Text reason);

PauseSum sum_pauses(const Explainer *explainer, PausePart part);

/* Calls cannot_judge if it returns false. */
bool require_pauses(Explainer *explainer);

/* Adds a sentence such as "There were 4 collections, and the longest took 182 ms." */
void describe_pauses(Finding *finding, const PauseSum *sum, const char *noun);

static inline uint64_t time_at_safepoint(const JvmPause *pause) {
    return pause->range.end - pause->reached;
}
