#include "profile/pauses.h"

#include "base/min_max.h"
#include "base/quantity.h"

/* Between the JDK's event for reaching a safepoint and the one for its operation, the JVM tidies up. */
#define LONGEST_GAP_IN_A_PAUSE (200 * MICROSECOND)

static int in_order(uint64_t process, uint64_t time, uint64_t other_process, uint64_t other_time) {
    return process != other_process ? (process > other_process) - (process < other_process)
                                    : (time > other_time) - (time < other_time);
}

static int by_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const JvmPause *a = left, *b = right;
    return in_order(a->process, a->range.start, b->process, b->range.start);
}

static int by_end(const void *left, const void *right, void *unused) {
    (void)unused;
    const JvmPause *a = left, *b = right;
    return in_order(a->process, a->range.end, b->process, b->range.end);
}

static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const ThrottlingReading *a = left, *b = right;
    return in_order(a->process, a->time, b->process, b->time);
}

static bool is_part_of(const JvmPause *part, const JvmPause *earlier) {
    bool awaits_operation = earlier->reached == earlier->range.end && part->reached == part->range.start;
    return !part->is_whole && !earlier->is_whole && part->process == earlier->process &&
           part->range.start < earlier->range.end + (awaits_operation ? LONGEST_GAP_IN_A_PAUSE : 0);
}

bool pauses_finish(Pauses *pauses) {
    buffer_sort(&pauses->all, sizeof(JvmPause), by_start, NULL);
    buffer_sort(&pauses->throttling, sizeof(ThrottlingReading), by_time, NULL);
    JvmPause *all = BUFFER_ITEMS(&pauses->all, JvmPause);
    size_t kept = 0;
    bool has_phases = false;
    for (size_t i = 0; i < BUFFER_COUNT(&pauses->all, JvmPause); i++) {
        has_phases |= all[i].collection || all[i].is_whole;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&pauses->all, JvmPause); i++) {
        JvmPause pause = all[i], *last = kept ? &all[kept - 1] : NULL;
        if (pause.is_sum && has_phases) {
            continue;
        }
        uint32_t of_collection = pause.collection ? (uint32_t)table_get(&pauses->reasons, pause.collection) : 0;
        pause.reason = of_collection ? of_collection : pause.reason;
        if (last && is_part_of(&pause, last)) {
            last->range.end = MAX(last->range.end, pause.range.end);
            last->reason = of_collection || pause.is_sum || !last->reason ? pause.reason : last->reason;
            continue;
        }
        if (last && last->process == pause.process && pause.range.start < last->range.end) {
            uint64_t shift = last->range.end - pause.range.start; /* an estimated start; the length is right */
            pause.range = (TimeRange){pause.range.start + shift, pause.range.end + shift};
            pause.reached += shift;
        }
        all[kept++] = pause;
    }
    pauses->all.size = kept * sizeof *all;
    return !pauses->all.failed && !pauses->throttling.failed;
}

void pauses_free(Pauses *pauses) {
    buffer_free(&pauses->all);
    buffer_free(&pauses->throttling);
    table_free(&pauses->reasons);
}

PauseRange pauses_within(const Pauses *pauses, uint64_t process, TimeRange range) {
    JvmPause *all = BUFFER_ITEMS(&pauses->all, JvmPause), sought = {process, .range = {range.end, range.start}};
    size_t first = buffer_search(&pauses->all, sizeof *all, &sought, by_end);
    size_t end = buffer_search(&pauses->all, sizeof *all, &sought, by_start);
    return first < end ? (PauseRange){all + first, all + end} : (PauseRange){NULL, NULL};
}

static uint64_t growth(uint64_t before, uint64_t after) {
    return after - MIN(before, after);
}

uint64_t pauses_throttled_around(const Pauses *pauses, uint64_t process, TimeRange range) {
    const Buffer *buffer = &pauses->throttling;
    const ThrottlingReading *readings = BUFFER_ITEMS(buffer, ThrottlingReading);
    size_t first =
        buffer_search(buffer, sizeof *readings, &(ThrottlingReading){process, .time = range.start}, by_time);
    uint64_t time = 0;
    for (size_t i = MAX(first, 1);
         i < BUFFER_COUNT(buffer, ThrottlingReading) && readings[i].process == process; i++) {
        if (readings[i - 1].process == process && readings[i - 1].time >= range.end) {
            break;
        }
        time += readings[i - 1].process == process
                    ? growth(readings[i - 1].throttled_time, readings[i].throttled_time)
                    : 0;
    }
    return time;
}

ThrottlingReading pauses_sum_throttling(const Pauses *pauses) {
    const ThrottlingReading *readings = BUFFER_ITEMS(&pauses->throttling, ThrottlingReading);
    ThrottlingReading sum = {0};
    for (size_t i = 1; i < BUFFER_COUNT(&pauses->throttling, ThrottlingReading); i++) {
        if (readings[i - 1].process == readings[i].process) {
            sum.periods += growth(readings[i - 1].periods, readings[i].periods);
            sum.throttled_periods += growth(readings[i - 1].throttled_periods, readings[i].throttled_periods);
            sum.throttled_time += growth(readings[i - 1].throttled_time, readings[i].throttled_time);
        }
    }
    return sum;
}
