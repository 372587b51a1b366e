/* Sorts sequences of numbers as a dictionary would, and tells how much each shares with the one before it.
 * Made for stacks, which are many and alike: a beginning that two are known to share is never compared again.
 */
#pragma once

#include "base/interner.h"

typedef struct {
    const Interner *paths; /* arrays of uint32_t */
    bool begins_at_end;
    /* Asked only about numbers that differ. Without it, the lower comes first. */
    int (*compare)(const void *context, uint32_t left, uint32_t right);
    const void *context;
} PathOrder;

typedef struct {
    uint32_t number, shared;
} SortedPath;

/* Fills an empty buffer with a SortedPath for each. */
void path_order_sort(const PathOrder *order, Buffer *sorted);
