#include "push/request_times.h"

#include "base/hash.h"

static uint64_t time_at(const PartTimes *times, uint64_t position) {
    uint64_t start = times->origin->start, length = times->origin->end - start;
    return position < length || position - length >= start ? start + position : start - (position - length) - 1;
}

static uint64_t key_at(const PartTimes *times, uint64_t position) {
    return hash_word(hash_word(0, times->origin->jvm), time_at(times, position));
}

/* The journal's number for a time: a hash of the part's lane and start, above the count of its items. */
static uint64_t number_of(RunKey part) {
    return (hash_word(part.lane_key, part.skipped) & ~(uint64_t)UINT32_MAX) | part.count;
}

static bool pass_taken(PartTimes *times, Error *error) {
    for (uint64_t number; (number = journal_get(times->journal, key_at(times, times->taken)));) {
        if (!table_put(&times->latest, number >> 32, ++times->taken)) {
            return fail(error, "out of memory");
        }
    }
    return true;
}

bool part_times_init(PartTimes *times, Journal *journal, const Origin *origin, Error *error) {
    *times = (PartTimes){journal, origin, .taken = 0};
    return pass_taken(times, error);
}

uint32_t part_times_count_before(PartTimes *times, RunKey part) {
    uint64_t latest = table_get(&times->latest, number_of(part) >> 32);
    return latest ? (uint32_t)journal_get(times->journal, key_at(times, latest - 1)) : 0;
}

uint64_t part_times_find(PartTimes *times, RunKey part) {
    bool is_repeated = part_times_count_before(times, part) == part.count;
    return time_at(times, is_repeated ? table_get(&times->latest, number_of(part) >> 32) - 1 : times->taken);
}

bool part_times_take(PartTimes *times, RunKey part, Error *error) {
    return part_times_count_before(times, part) == part.count ||
           (journal_put(times->journal, key_at(times, times->taken), number_of(part), error) &&
            pass_taken(times, error));
}

void part_times_free(PartTimes *times) {
    table_free(&times->latest);
}
