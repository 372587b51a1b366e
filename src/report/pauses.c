/* The JVM's pauses by their causes, its memory, and its throttling. */
#include <inttypes.h>

#include "base/min_max.h"
#include "base/unicode.h"
#include "report/report.h"

enum { MOST_LINES = 8 };

typedef struct {
    uint32_t reason;
    uint64_t count, total, reaching, longest, estimated;
} PauseSum;

static void add(PauseSum *sum, const JvmPause *pause) {
    uint64_t length = pause->range.end - pause->range.start, count = pause->safepoints;
    sum->count += count;
    sum->total += length;
    sum->reaching += pause->reached - pause->range.start;
    sum->longest = MAX(sum->longest, length);
    sum->estimated += pause->is_estimated ? count : 0;
}

static int longest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const PauseSum *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

/* Fills an empty buffer with a PauseSum for each reason, and returns the sum of all. */
static PauseSum sum_by_reason(const Profile *profile, Buffer *sums) {
    PauseSum whole = {0};
    Table positions = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&profile->pauses.all, JvmPause) && !sums->failed; i++) {
        const JvmPause *pause = BUFFER_ITEMS(&profile->pauses.all, JvmPause) + i;
        if (!table_get(&positions, pause->reason)) {
            buffer_append(sums, &(PauseSum){.reason = pause->reason}, sizeof(PauseSum));
            sums->failed = sums->failed || !table_put(&positions, pause->reason, BUFFER_COUNT(sums, PauseSum));
        }
        if (sums->data && !sums->failed) {
            add(BUFFER_ITEMS(sums, PauseSum) + table_get(&positions, pause->reason) - 1, pause);
            add(&whole, pause);
        }
    }
    buffer_sort(sums, sizeof(PauseSum), longest_first, NULL);
    table_free(&positions);
    return whole;
}

Text pause_reason(const Profile *profile, uint32_t reason) {
    return reason ? profile_string(profile, reason) : text_of("other safepoints");
}

static QuantityText format_time(uint64_t time) {
    return time ? quantity_rounded(QUANTITY_DURATION, time) : (QuantityText){"0"};
}

void pauses_write(const Profile *profile, Buffer *out) {
    const Summary *summary = &profile->summary;
    Buffer sums = {0};
    PauseSum whole = sum_by_reason(profile, &sums);
    ThrottlingReading throttling = pauses_sum_throttling(&profile->pauses);
    buffer_printf(out, "%s", summary->most_resident || summary->most_heap_used || whole.count ? "\n" : "");
    if (summary->most_resident) {
        buffer_printf(out, "Resident     at most %s\n",
                      quantity_rounded(QUANTITY_SIZE, summary->most_resident).text);
    }
    if (summary->most_heap_used) {
        buffer_printf(out, "Heap in use  at most %s\n",
                      quantity_rounded(QUANTITY_SIZE, summary->most_heap_used).text);
    }
    if (throttling.periods) {
        buffer_printf(out, "CPU quota    used up in %s of its periods, which held threads back for %s\n",
                      quantity_share(throttling.throttled_periods, throttling.periods).text,
                      format_time(throttling.throttled_time).text);
    }
    if (whole.count) {
        buffer_printf(
            out, "Paused       %s, of which %s was to reach the safepoints\n\n%10s %10s %10s %10s  Cause\n",
            format_time(whole.total).text, format_time(whole.reaching).text, "Pauses", "In all", "To reach",
            "Longest");
    }
    for (size_t i = 0; whole.count && i < MIN(BUFFER_COUNT(&sums, PauseSum), MOST_LINES); i++) {
        const PauseSum *sum = BUFFER_ITEMS(&sums, PauseSum) + i;
        buffer_printf(out, "%10" PRIu64 " %10s %10s %10s  ", sum->count, format_time(sum->total).text,
                      format_time(sum->reaching).text, format_time(sum->longest).text);
        unicode_append_printable(out, pause_reason(profile, sum->reason));
        buffer_printf(out, sum->estimated ? "; %" PRIu64 " estimated\n" : "\n", sum->estimated);
    }
    out->failed |= sums.failed;
    buffer_free(&sums);
}

static void write_sum_json(const PauseSum *sum, JsonWriter *json) {
    json_uint(json, "count", sum->count);
    json_uint(json, "total_ns", sum->total);
    json_uint(json, "time_to_reach_ns", sum->reaching);
    json_uint(json, "longest_ns", sum->longest);
    json_uint(json, "estimated", sum->estimated);
}

void pauses_write_json(const Profile *profile, JsonWriter *json) {
    Buffer sums = {0};
    PauseSum whole = sum_by_reason(profile, &sums);
    json_newline(json, 1);
    json_begin_object(json, "pauses");
    write_sum_json(&whole, json);
    json_begin_array(json, "causes");
    for (size_t i = 0; i < BUFFER_COUNT(&sums, PauseSum); i++) {
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "cause", pause_reason(profile, BUFFER_ITEMS(&sums, PauseSum)[i].reason));
        write_sum_json(BUFFER_ITEMS(&sums, PauseSum) + i, json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_newline(json, 1);
    json_uint(json, "most_heap_bytes", profile->summary.most_heap_used);
    json_uint(json, "most_resident_bytes", profile->summary.most_resident);
    ThrottlingReading throttling = pauses_sum_throttling(&profile->pauses);
    if (profile->pauses.throttling.size) {
        json_begin_object(json, "throttling");
        json_uint(json, "periods", throttling.periods);
        json_uint(json, "throttled_periods", throttling.throttled_periods);
        json_uint(json, "throttled_ns", throttling.throttled_time);
        json_end_object(json);
    }
    json->out->failed |= sums.failed;
    buffer_free(&sums);
}
