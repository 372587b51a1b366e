#include "analysis/call_counts.h"

#include "base/min_max.h"

enum { MOST_REQUESTS_COUNTED = 101, FEWEST_EXTRA_CALLS = 5, MOST_COUNTS = 4 };

typedef struct {
    uint32_t name;
    uint64_t counts[2][MOST_REQUESTS_COUNTED]; /* for each request that is looked at, slow and then typical */
} NameCounts;

typedef struct {
    const Profile *profile;
    Buffer names; /* NameCounts */
    Table positions;
} Counter;

static void add(Counter *counter, uint32_t name, size_t side, size_t index, uint64_t count) {
    uint64_t position = table_get(&counter->positions, name);
    if (!position) {
        buffer_append(&counter->names, &(NameCounts){.name = name}, sizeof(NameCounts));
        position = BUFFER_COUNT(&counter->names, NameCounts);
        counter->names.failed = counter->names.failed || !table_put(&counter->positions, name, position);
    }
    if (counter->names.data && !counter->names.failed) {
        BUFFER_ITEMS(&counter->names, NameCounts)[position - 1].counts[side][index] += count;
    }
}

static void count_in_part(Counter *counter, const Request *request, const RequestPart *part, size_t side,
                          size_t index) {
    RequestPart within = {0, part->thread, {part->range.start, MIN(part->range.end, request->end)}, false};
    for (TracedCallRange calls = requests_calls_within(&counter->profile->requests, within);
         calls.next != calls.end; calls.next++) {
        if (calls.next->request != request && calls.next->request->end <= within.range.end) {
            add(counter, calls.next->request->name, side, index, 1);
        }
    }
}

/* Looks at requests that are evenly spread over the set. Returns how many. */
static size_t count_side(Counter *counter, RequestSlice set, size_t side) {
    size_t taken = MIN(set.count, MOST_REQUESTS_COUNTED);
    for (size_t index = 0; index < taken; index++) {
        const Request *request = &set.first[(2 * index + 1) * set.count / (2 * taken)];
        add(counter, 0, side, index, request->queries);
        count_in_part(counter, request, &request->first, side, index);
        RequestPartRange visits = requests_visits_of(&counter->profile->requests, request);
        for (; visits.next != visits.end; visits.next++) {
            if (visits.next->thread != request->first.thread ||
                visits.next->range.start >= request->first.range.end) {
                count_in_part(counter, request, visits.next, side, index);
            }
        }
    }
    return taken;
}

static int by_value(const void *left, const void *right, void *unused) {
    (void)unused;
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static uint64_t median_of(uint64_t *counts, size_t taken) {
    buffer_sort(&(Buffer){(uint8_t *)counts, .size = taken * sizeof *counts}, sizeof *counts, by_value, NULL);
    return counts[taken / 2];
}

static int most_extra_first(const void *left, const void *right, void *unused) {
    const CallCount *a = left, *b = right;
    return by_value(&(uint64_t){b->slow - b->typical}, &(uint64_t){a->slow - a->typical}, unused);
}

void call_counts_compare(const Profile *profile, RequestSlice slow, RequestSlice typical, Buffer *counts) {
    Counter counter = {.profile = profile};
    size_t slow_taken = count_side(&counter, slow, 0), typical_taken = count_side(&counter, typical, 1);
    for (size_t i = 0; !counter.names.failed && i < BUFFER_COUNT(&counter.names, NameCounts); i++) {
        NameCounts *name = BUFFER_ITEMS(&counter.names, NameCounts) + i;
        CallCount count = {name->name, median_of(name->counts[0], slow_taken),
                           median_of(name->counts[1], typical_taken)};
        if (count.slow >= 2 * count.typical && count.slow >= count.typical + FEWEST_EXTRA_CALLS) {
            buffer_append(counts, &count, sizeof count);
        }
    }
    buffer_sort(counts, sizeof(CallCount), most_extra_first, NULL);
    counts->size = MIN(counts->size, MOST_COUNTS * sizeof(CallCount));
    counts->failed |= counter.names.failed;
    buffer_free(&counter.names);
    table_free(&counter.positions);
}
