/* async-profiler records no census, but each free. This joins those to the allocations by their addresses, and
 * makes censuses of what is left. */
#pragma once

#include "profile/heaps.h"
#include "profile/time_range.h"

typedef struct {
    uint64_t process, address;
    LiveObject object; /* its `count` is 0 for a free, and `allocated` is the time of either */
} BlockEvent;

/* A zeroed one is empty. */
typedef struct {
    Buffer events;   /* BlockEvent, of the current chunk, which are not in the order of time */
    Buffer held;     /* BlockEvent */
    Table positions; /* in `held`, counted from 1 */
    bool has_frees;
} FreeJoin;

/* Applies the chunk's events, which lie in the range. False if memory ran out. */
bool free_join_end_chunk(FreeJoin *join, ProcessHeap *heap, uint64_t process, SeriesKey series,
                         TimeRange range);

void free_join_free(FreeJoin *join);
