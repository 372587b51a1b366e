/* Requests by name: how long they took, and why the slowest took longer. */
#include <inttypes.h>

#include "analysis/requests.h"
#include "base/min_max.h"
#include "base/unicode.h"
#include "report/report.h"

enum { MOST_SLOWEST = 10, WIDEST_BAR = 40, ENOUGH_SAMPLES = 10 };

static const struct {
    const char *json, *words;
} activities[] = {{"running", "on CPU"},
                  {"waiting", "waiting"},
                  {"lock", "on a lock"},
                  {"queued", "queued"},
                  {"unseen", "unseen"}};

static uint64_t to_nanoseconds(double time) {
    return (uint64_t)MIN(MAX(time, 0), 0x1p62);
}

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

static void write_cause(const Profile *profile, const RequestComparison *comparison, const Cause *cause,
                        Buffer *out) {
    CauseContext context = excess_cause_context(profile, cause);
    uint64_t excess = to_nanoseconds(cause->slow - cause->typical);
    buffer_printf(out, "  %6s %9s  %-9s  %s", quantity_share(excess, to_nanoseconds(comparison->excess)).text,
                  format_time(excess).text, activities[cause->activity].words,
                  cause->activity == ACTIVITY_QUEUED   ? "between one thread and the next"
                  : cause->activity != ACTIVITY_UNSEEN ? ""
                  : profile->requests.has_wall
                      ? "between samples"
                      : "off CPU, or between samples; record with --wall to see waits");
    write_name(profile, "", cause->call, out);
    write_name(profile, ", in ", context.callee, out);
    write_name(profile, ", from ", context.callers[0], out);
    buffer_printf(out, "\n");
}

static void write_slowest_request(const Profile *profile, const Request *request, Buffer *out) {
    Buffer thread = {0};
    buffer_printf(out, "  The slowest began at %s on ", quantity_date(request->first.range.start).text);
    unicode_append_printable(out, profile_describe_thread(profile, request->thread, &thread));
    write_name(profile, ", with the trace id ", request->trace_id, out);
    buffer_printf(out, ".\n");
    buffer_free(&thread);
}

static void write_group(const Profile *profile, const RequestGroup *group, Buffer *out) {
    RequestComparison comparison = request_group_compare(profile, group);
    write_name(profile, "", group->requests->name, out);
    buffer_printf(out, ": %zu %s%s; median %s, p99 %s, maximum %s\n", group->count,
                  group->requests->is_call ? "call" : "span", group->count > 1 ? "s" : "",
                  format_time(request_group_percentile(group, 50)).text,
                  format_time(request_group_percentile(group, 99)).text,
                  format_time(request_group_percentile(group, 100)).text);
    write_histogram(group, out);
    if (group->count > 1) {
        buffer_printf(out, "\n  The slowest %zu took %s on average, and typical ones %s. The excess went to:\n",
                      request_group_count_slowest(group), format_time(to_nanoseconds(comparison.slow)).text,
                      format_time(to_nanoseconds(comparison.typical)).text);
    } else {
        buffer_printf(out, "\n  Its time went to:\n");
    }
    for (size_t i = 0; i < excess_count_causes(&comparison); i++) {
        write_cause(profile, &comparison, BUFFER_ITEMS(&comparison.causes, Cause) + i, out);
    }
    if (comparison.samples < ENOUGH_SAMPLES) {
        buffer_printf(out,
                      "  This is based on only %" PRIu64
                      " samples. Record for longer, or with a shorter interval.\n",
                      comparison.samples);
    }
    write_slowest_request(profile, &group->requests[group->count - 1], out);
    out->failed |= comparison.causes.failed;
    buffer_free(&comparison.causes);
}

void slow_write(const Profile *profile, uint64_t rows, Buffer *out) {
    Buffer groups = {0};
    size_t shown = request_groups_find(profile, rows, &groups);
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "%s", i ? "\n" : "");
        write_group(profile, BUFFER_ITEMS(&groups, RequestGroup) + i, out);
    }
    if (shown < BUFFER_COUNT(&groups, RequestGroup)) {
        buffer_printf(out, "\n%zu more names took less time in all; -n 0 shows them.\n",
                      BUFFER_COUNT(&groups, RequestGroup) - shown);
    }
    out->failed |= groups.failed;
    buffer_free(&groups);
}

static void write_comparison_json(const Profile *profile, const RequestComparison *comparison,
                                  JsonWriter *json) {
    json_uint(json, "samples", comparison->samples);
    json_begin_array(json, "causes");
    for (size_t i = 0; i < excess_count_causes(comparison); i++) {
        const Cause *cause = BUFFER_ITEMS(&comparison->causes, Cause) + i;
        CauseContext context = excess_cause_context(profile, cause);
        uint64_t excess = to_nanoseconds(cause->slow - cause->typical);
        json_begin_object(json, NULL);
        json_string(json, "activity", activities[cause->activity].json);
        json_uint(json, "excess_ns", excess);
        json_scaled(json, "share", (uint64_t)MIN(MAX(1e4 * (double)excess / comparison->excess, 0), 0x1p62), 4);
        json_text(json, "method", profile_string(profile, cause->call));
        json_text(json, "callee", profile_string(profile, context.callee));
        json_begin_array(json, "callers");
        for (size_t caller = 0; caller < context.caller_count; caller++) {
            json_text(json, NULL, profile_string(profile, context.callers[caller]));
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json->out->failed |= comparison->causes.failed;
}

static void write_request_json(const Profile *profile, const Request *request, JsonWriter *json) {
    RequestComparison comparison = excess_compare(profile, request, 1, NULL, 0);
    json_newline(json, 4);
    json_begin_object(json, NULL);
    json_int(json, "offset_ns", (int64_t)(request->first.range.start - profile_time_range(profile).start));
    json_uint(json, "duration_ns", request_length(request));
    json_text(json, "thread", profile_string(profile, profile_thread(profile, request->thread).name));
    json_text(json, "trace_id", profile_string(profile, request->trace_id));
    json_text(json, "labels", profile_string(profile, request->labels));
    write_comparison_json(profile, &comparison, json);
    json_end_object(json);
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

static void write_explanation_json(const Profile *profile, const RequestGroup *group, JsonWriter *json) {
    RequestComparison comparison = request_group_compare(profile, group);
    json_uint(json, "slow_count", request_group_count_slowest(group));
    json_uint(json, "slow_ns", to_nanoseconds(comparison.slow));
    json_uint(json, "typical_ns", to_nanoseconds(comparison.typical));
    write_comparison_json(profile, &comparison, json);
    buffer_free(&comparison.causes);
    json_begin_array(json, "slowest");
    for (size_t i = 0; i < MIN(group->count, MOST_SLOWEST); i++) {
        write_request_json(profile, &group->requests[group->count - 1 - i], json);
    }
    json_end_array(json);
}

void slow_write_json(const Profile *profile, uint64_t rows, bool explained, const char *key, JsonWriter *json) {
    Buffer groups = {0};
    json_begin_array(json, key);
    for (size_t i = 0, shown = request_groups_find(profile, rows, &groups); i < shown; i++) {
        json_newline(json, 2);
        json_begin_object(json, NULL);
        write_lengths_json(profile, BUFFER_ITEMS(&groups, RequestGroup) + i, json);
        if (explained) {
            write_explanation_json(profile, BUFFER_ITEMS(&groups, RequestGroup) + i, json);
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
