/* Gives each request of a chunk a millisecond that no other request of its JVM has.
 *
 * They are taken in turn from the start of the chunk's period. If that is too short, they go on backwards from
 * its start, because the chunk before uses its last ones last.
 *
 * The journal notes the run of each before it is sent. A request whose answer was lost may have been accepted,
 * so it is repeated with the same items and time; any other run gets a new time. */
#pragma once

#include "push/journal.h"
#include "push/origin.h"

typedef struct {
    uint64_t partition_key;
    uint32_t skipped, count;
} RangeKey;

typedef struct {
    Journal *journal;
    const ChunkOrigin *origin;
    uint64_t reserved; /* so many are known to be */
    Table latest;      /* by a part's lane and start: 1 + the position of the last time that it took */
} RequestTimes;

/* Free it even if this fails. */
bool request_times_init(RequestTimes *times, Journal *journal, const ChunkOrigin *origin, Error *error);

/* How many items the last request that began here held; 0 if there was none. */
uint32_t request_times_previous_count(RequestTimes *times, RangeKey range);

/* Milliseconds since 1970: the time that the part had before, or else the next free one. */
uint64_t request_times_find(RequestTimes *times, RangeKey range);

/* Takes that time. Call it before the part is sent. */
bool request_times_reserve(RequestTimes *times, RangeKey range, Error *error);
void request_times_free(RequestTimes *times);
