/* Requests by name: how long they took, and why the slowest took longer. */
#include <inttypes.h>

#include "analysis/requests.h"
#include "base/min_max.h"
#include "base/unicode.h"
#include "report/causes.h"
#include "report/report.h"

enum { MOST_SLOWEST = 10, WIDEST_BAR = 40, ENOUGH_SAMPLES = 10, MOST_TYPICAL_CAUSES = 2 };

static const RequestSlice no_requests = {NULL, 0};

static QuantityText format_time(uint64_t time) {
    return quantity_rounded(QUANTITY_DURATION, time);
}

static void write_name(const Profile *profile, const char *before, uint32_t name, Buffer *out) {
    buffer_printf(out, "%s", name ? before : "");
    unicode_append_printable(out, profile_string(profile, name));
}

static void write_histogram(const RequestGroup *group, Buffer *out) {
    HistogramBin bin = {0};
    for (size_t done = 0; request_group_next_bin(group, &done, &bin);) {
        int width = (int)((bin.count * WIDEST_BAR + group->count - 1) / group->count);
        buffer_printf(out, "  under %7s %9zu%s%.*s\n", format_time(bin.below).text, bin.count,
                      width ? "  " : "", width, "########################################");
    }
}

static void write_slowest_request(const Profile *profile, const Request *request, Buffer *out) {
    Buffer thread = {0};
    buffer_printf(out, "  The slowest began at %s on ", quantity_date(request->first.range.start).text);
    unicode_append_printable(out, profile_describe_thread(profile, request->thread, &thread));
    write_name(profile, ", with the trace id ", request->trace_id, out);
    bool is_unfinished = text_is(request_label(profile_string(profile, request->labels), "unfinished"), "true");
    buffer_printf(out, is_unfinished ? ", and had not ended.\n" : ".\n");
    buffer_free(&thread);
}

/* Samples that are too few to say more than "unseen" would only fill the page. */
static void write_typical_time(const Profile *profile, RequestSlice typical, Buffer *out) {
    RequestComparison time = excess_compare(profile, typical, no_requests);
    if (time.samples >= ENOUGH_SAMPLES && excess_count_causes(&time)) {
        buffer_printf(out, "  The time of typical ones went mostly to:\n");
        causes_write(profile, &time, MOST_TYPICAL_CAUSES, out);
    }
    out->failed |= time.causes.failed;
    buffer_free(&time.causes);
}

static void write_group(const Profile *profile, const RequestGroup *group, Buffer *out) {
    RequestSplit split = request_group_split(group);
    RequestComparison comparison = excess_compare(profile, split.explained, split.baseline);
    write_name(profile, "", group->requests->name, out);
    buffer_printf(out, ": %zu %s%s; median %s, p99 %s, maximum %s\n", group->count,
                  group->requests->is_call ? "call" : "span", group->count > 1 ? "s" : "",
                  format_time(request_group_percentile(group, 50)).text,
                  format_time(request_group_percentile(group, 99)).text,
                  format_time(request_group_percentile(group, 100)).text);
    write_histogram(group, out);
    if (group->count > 1) {
        buffer_printf(out, "\n  The slowest %zu took %s on average, and typical ones %s. %s went to:\n",
                      split.slow.count, format_time(whole_number(split.slow_mean)).text,
                      format_time(whole_number(split.typical_mean)).text,
                      split.is_uniform ? "That is much alike, and the time of all" : "The excess");
    } else {
        buffer_printf(out, "\n  Its time went to:\n");
    }
    causes_write(profile, &comparison, SIZE_MAX, out);
    call_counts_write(profile, split.explained, split.baseline, out);
    if (comparison.samples < ENOUGH_SAMPLES) {
        buffer_printf(out,
                      "  This is based on only %" PRIu64
                      " sample%s. Record for longer, or with a shorter interval.\n",
                      comparison.samples, comparison.samples == 1 ? "" : "s");
    }
    write_typical_time(profile, split.baseline, out);
    write_slowest_request(profile, &group->requests[group->count - 1], out);
    out->failed |= comparison.causes.failed;
    buffer_free(&comparison.causes);
}

void slow_write(const Profile *profile, uint64_t rows, Buffer *out) {
    Buffer groups = {0};
    size_t shown = request_groups_find(profile, rows, &groups);
    own_code_write(profile, out);
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "%s", out->size ? "\n" : "");
        write_group(profile, BUFFER_ITEMS(&groups, RequestGroup) + i, out);
    }
    if (shown < BUFFER_COUNT(&groups, RequestGroup)) {
        buffer_printf(out, "\n%zu more names took less time in all; -n 0 shows them.\n",
                      BUFFER_COUNT(&groups, RequestGroup) - shown);
    }
    out->failed |= groups.failed;
    buffer_free(&groups);
}

void slow_write_request_json(const Profile *profile, const Request *request, JsonWriter *json) {
    RequestComparison comparison = excess_compare(profile, (RequestSlice){request, 1}, no_requests);
    json_int(json, "offset_ns", (int64_t)(request->first.range.start - profile_time_range(profile).start));
    json_uint(json, "duration_ns", request_length(request));
    json_text(json, "thread", profile_string(profile, profile_thread(profile, request->thread).name));
    json_text(json, "trace_id", profile_string(profile, request->trace_id));
    json_text(json, "labels", profile_string(profile, request->labels));
    json_uint(json, "queries", request->queries);
    json_uint(json, "samples", comparison.samples);
    causes_write_json(profile, &comparison, "causes", false, json);
    buffer_free(&comparison.causes);
}

static void write_lengths_json(const Profile *profile, const RequestGroup *group, JsonWriter *json) {
    json_text(json, "name", profile_string(profile, group->requests->name));
    json_bool(json, "traced", group->requests->is_call);
    json_uint(json, "count", group->count);
    json_uint(json, "median_ns", request_group_percentile(group, 50));
    json_uint(json, "p99_ns", request_group_percentile(group, 99));
    json_uint(json, "max_ns", request_group_percentile(group, 100));
    json_begin_array(json, "histogram");
    HistogramBin bin = {0};
    for (size_t done = 0; request_group_next_bin(group, &done, &bin);) {
        json_begin_object(json, NULL);
        json_uint(json, "below_ns", bin.below);
        json_uint(json, "count", bin.count);
        json_end_object(json);
    }
    json_end_array(json);
}

void slow_write_group_json(const Profile *profile, const RequestGroup *group, JsonWriter *json) {
    RequestSplit split = request_group_split(group);
    RequestComparison comparison = excess_compare(profile, split.explained, split.baseline);
    RequestComparison typical = excess_compare(profile, split.typical, no_requests);
    write_lengths_json(profile, group, json);
    json_uint(json, "slow_count", split.slow.count);
    json_uint(json, "slow_ns", whole_number(split.slow_mean));
    json_uint(json, "typical_ns", whole_number(split.typical_mean));
    json_bool(json, "uniform", split.is_uniform);
    json_uint(json, "samples", comparison.samples);
    causes_write_json(profile, &comparison, "causes", true, json);
    causes_write_json(profile, &typical, "typical_causes", false, json);
    call_counts_write_json(profile, split.explained, split.baseline, json);
    buffer_free(&comparison.causes);
    buffer_free(&typical.causes);
}

static void write_slowest_json(const Profile *profile, const RequestGroup *group, JsonWriter *json) {
    json_begin_array(json, "slowest");
    for (size_t i = 0; i < MIN(group->count, MOST_SLOWEST); i++) {
        json_newline(json, 4);
        json_begin_object(json, NULL);
        slow_write_request_json(profile, &group->requests[group->count - 1 - i], json);
        json_end_object(json);
    }
    json_end_array(json);
}

void slow_write_json(const Profile *profile, uint64_t rows, bool explained, const char *key, JsonWriter *json) {
    Buffer groups = {0};
    json_begin_array(json, key);
    for (size_t i = 0, shown = request_groups_find(profile, rows, &groups); i < shown; i++) {
        json_newline(json, 2);
        json_begin_object(json, NULL);
        const RequestGroup *group = BUFFER_ITEMS(&groups, RequestGroup) + i;
        if (explained) {
            slow_write_group_json(profile, group, json);
            write_slowest_json(profile, group, json);
        } else {
            write_lengths_json(profile, group, json);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json->out->failed |= groups.failed;
    buffer_free(&groups);
}

void slow_write_lengths(const Profile *profile, uint64_t rows, Buffer *out) {
    Buffer groups = {0};
    buffer_printf(out, "\n%9s %9s %9s %9s  Method\n", "Calls", "Median", "p99", "Maximum");
    for (size_t i = 0, shown = request_groups_find(profile, rows, &groups); i < shown; i++) {
        const RequestGroup *group = BUFFER_ITEMS(&groups, RequestGroup) + i;
        buffer_printf(out, "%9zu %9s %9s %9s", group->count,
                      format_time(request_group_percentile(group, 50)).text,
                      format_time(request_group_percentile(group, 99)).text,
                      format_time(request_group_percentile(group, 100)).text);
        write_name(profile, "  ", group->requests->name, out);
        buffer_printf(out, "\n");
    }
    out->failed |= groups.failed;
    buffer_free(&groups);
}
