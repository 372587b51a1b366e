/* Gives each request of a chunk a timestamp, in milliseconds, that no other request of its JVM has.
 *
 * Timestamps are handed out in order from the start of the chunk's period. If the period is too short, they
 * continue backwards from its start, since the previous chunk is least likely to have used its last ones.
 *
 * Before a request is sent, the journal notes its timestamp and range. A request whose reply was lost may have
 * been accepted, so it is repeated with the same items and timestamp. Any other range gets a new one. */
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
    uint64_t reserved; /* how many timestamps are in use */
    Table latest;      /* from a range's partition and start to 1 + the position of its last timestamp */
} RequestTimes;

/* Free it even if this fails. */
bool request_times_init(RequestTimes *times, Journal *journal, const ChunkOrigin *origin, Error *error);

/* How many items the last request with the same start held; 0 if there was none. */
uint32_t request_times_previous_count(RequestTimes *times, RangeKey range);

/* Milliseconds since 1970: the timestamp that the range had before, or else the next free one. */
uint64_t request_times_find(RequestTimes *times, RangeKey range);

/* Notes that timestamp in the journal. Call it before the range is sent. */
bool request_times_reserve(RequestTimes *times, RangeKey range, Error *error);
void request_times_free(RequestTimes *times);
