/* Sorts sequences of numbers lexicographically, and gives the length of each one's common prefix with the one
 * before it. It is an LCP merge sort, made for stacks, which are many and alike: a prefix that two are known to
 * share is never compared again. */
#pragma once

#include "base/interner.h"

typedef struct {
    const Interner *paths; /* arrays of uint32_t */
    bool begins_at_end;
    const uint32_t *ranks; /* a distinct one for each number; if it is NULL, the lower number comes first */
} PathOrder;

typedef struct {
    uint32_t number, shared;
} SortedPath;

/* Fills an empty buffer with a SortedPath for each path: its number in the interner, and the length of its
 * common prefix with the previous one. */
void path_order_sort(const PathOrder *order, Buffer *sorted);
