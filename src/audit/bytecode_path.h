/* What the bytecode does between two places, inlined methods included. It is read straight through, so a tour
 * also takes in branches that the compiler has pruned. */
#pragma once

#include "audit/inline_tree.h"

typedef enum {
    SIGHT_LOOP,      /* one that lies wholly on the way */
    SIGHT_INTRINSIC, /* a call that the compiler may have replaced */
    SIGHT_UNKNOWN,   /* a call that may have been inlined, to a method that the recording lacks */
    SIGHT_WORK,      /* a stretch of one method */
} SightKind;

typedef struct {
    SightKind kind;
    uint32_t place;
    uint32_t work; /* instructions that compute, or touch the heap */
} Sight;

/* Zero it, and set the first. */
typedef struct {
    Source *source;
    Buffer sights; /* Sight; loops are in the order in which they start */
    uint32_t steps;
    bool lost; /* the way was too long, or there is none */
} Tour;

/* From `from`, or the method's start if that is 0, to just before `to`, or the end. It goes round a loop if it
 * must. */
void tour_between(Tour *tour, uint32_t from, uint32_t to);

/* Once round a loop. */
void tour_round(Tour *tour, uint32_t loop);

void tour_free(Tour *tour);

static inline const Sight *tour_sights(const Tour *tour) {
    return BUFFER_ITEMS(&tour->sights, Sight);
}

static inline size_t tour_count(const Tour *tour) {
    return BUFFER_COUNT(&tour->sights, Sight);
}
