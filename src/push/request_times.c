#include "push/request_times.h"

#include "base/hash.h"

static uint64_t time_at(const RequestTimes *times, uint64_t position) {
    uint64_t start = times->origin->start, length = times->origin->end - start;
    return position < length || position - length >= start ? start + position : start - (position - length) - 1;
}

static uint64_t key_at(const RequestTimes *times, uint64_t position) {
    return hash_word(hash_word(0, times->origin->jvm), time_at(times, position));
}

/* The journal's number for a timestamp: a hash of the range's partition and start in the high 32 bits, and its
 * count in the low ones. */
static uint64_t number_of(RangeKey range) {
    return (hash_word(range.partition_key, range.skipped) & ~(uint64_t)UINT32_MAX) | range.count;
}

static bool skip_reserved(RequestTimes *times, Error *error) {
    for (uint64_t number; (number = journal_get(times->journal, key_at(times, times->reserved)));) {
        if (!table_put(&times->latest, number >> 32, ++times->reserved)) {
            return fail(error, "out of memory");
        }
    }
    return true;
}

bool request_times_init(RequestTimes *times, Journal *journal, const ChunkOrigin *origin, Error *error) {
    *times = (RequestTimes){journal, origin, .reserved = 0};
    return skip_reserved(times, error);
}

uint32_t request_times_previous_count(RequestTimes *times, RangeKey range) {
    uint64_t latest = table_get(&times->latest, number_of(range) >> 32);
    return latest ? (uint32_t)journal_get(times->journal, key_at(times, latest - 1)) : 0;
}

uint64_t request_times_find(RequestTimes *times, RangeKey range) {
    bool is_repeated = request_times_previous_count(times, range) == range.count;
    return time_at(times,
                   is_repeated ? table_get(&times->latest, number_of(range) >> 32) - 1 : times->reserved);
}

bool request_times_reserve(RequestTimes *times, RangeKey range, Error *error) {
    return request_times_previous_count(times, range) == range.count ||
           (journal_put(times->journal, key_at(times, times->reserved), number_of(range), error) &&
            skip_reserved(times, error));
}

void request_times_free(RequestTimes *times) {
    table_free(&times->latest);
}
