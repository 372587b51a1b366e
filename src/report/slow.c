/* Requests by name: how long they took, and why the slowest took longer. */
#include <inttypes.h>

#include "analysis/excess.h"
#include "base/min_max.h"
#include "base/unicode.h"
#include "report/report.h"

enum { MOST_CAUSES = 6, MOST_SINGLES = 10, MOST_CALLERS = 3, WIDEST_BAR = 40, ENOUGH_SAMPLES = 10 };

static const struct {
    const char *json, *words;
} activities[] = {{"running", "on CPU"},
                  {"waiting", "waiting"},
                  {"lock", "on a lock"},
                  {"queued", "queued"},
                  {"unseen", "unseen"}};

/* Those of one name, shortest first. */
typedef struct {
    const Request *requests;
    size_t count;
    double total;
} RequestGroup;

static int by_total(const void *left, const void *right, void *unused) {
    (void)unused;
    const RequestGroup *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

/* Returns how many to show. */
static size_t find_groups(const Profile *profile, uint64_t most, Buffer *groups) {
    const Request *all = BUFFER_ITEMS(&profile->requests.all, Request);
    for (size_t i = 0, count = BUFFER_COUNT(&profile->requests.all, Request); i < count;) {
        RequestGroup group = {all + i, 0, 0};
        for (; i < count && all[i].name == group.requests->name && all[i].is_call == group.requests->is_call;
             i++) {
            group.count++;
            group.total += (double)request_length(all + i);
        }
        buffer_append(groups, &group, sizeof group);
    }
    buffer_sort(groups, sizeof(RequestGroup), by_total, NULL);
    return MIN(BUFFER_COUNT(groups, RequestGroup), most ? most : SIZE_MAX);
}

static uint64_t percentile(const RequestGroup *group, size_t percent) {
    return request_length(&group->requests[(group->count * percent + 99) / 100 - 1]);
}

static size_t count_slowest(const RequestGroup *group) {
    return MAX(group->count / 100, 1);
}

/* Typical are the faster nine tenths. */
static RequestComparison compare(const Profile *profile, const RequestGroup *group) {
    size_t slow = count_slowest(group);
    return excess_compare(profile, group->requests + group->count - slow, slow, group->requests,
                          group->count * 9 / 10);
}

static size_t count_causes(const RequestComparison *comparison) {
    const Cause *causes = BUFFER_ITEMS(&comparison->causes, Cause);
    size_t count = 0;
    while (count < MIN(BUFFER_COUNT(&comparison->causes, Cause), MOST_CAUSES) &&
           causes[count].slow - causes[count].typical > comparison->excess / 200) {
        count++;
    }
    return count;
}

static uint64_t to_nanoseconds(double time) {
    return (uint64_t)MIN(MAX(time, 0), 0x1p62);
}

static QuantityText format_time(uint64_t time) {
    return quantity_rounded(QUANTITY_DURATION, time);
}

typedef struct {
    uint64_t below;
    size_t count;
} HistogramBin;

/* Their ends are 1, 2 and 5 times the powers of ten. Returns false after the last. */
static bool next_bin(const RequestGroup *group, size_t *done, HistogramBin *bin) {
    if (*done == group->count) {
        return false;
    }
    do {
        uint64_t digit = bin->below;
        while (digit >= 10) {
            digit /= 10;
        }
        bin->below = !digit ? 1 : digit == 2 ? bin->below / 2 * 5 : bin->below * 2;
    } while (!*done && bin->below <= request_length(group->requests));
    for (bin->count = 0; *done < group->count && request_length(&group->requests[*done]) < bin->below;
         ++*done) {
        bin->count++;
    }
    return true;
}

/* What a cause's app_method had called, or 0, and the application's methods that led to its call. */
typedef struct {
    uint32_t callee, callers[MOST_CALLERS];
    size_t caller_count;
} CauseContext;

static CauseContext cause_context(const Profile *profile, const Cause *cause) {
    Numbers stack = cause->stack ? numbers_in(&profile->stacks, cause->stack) : (Numbers){0};
    CauseContext found = {0};
    bool is_past_app_method = false, is_past_call = false;
    for (size_t i = 0; i < stack.count && found.caller_count < MOST_CALLERS; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        uint32_t last = found.caller_count ? found.callers[found.caller_count - 1] : cause->call;
        is_past_app_method |= site->name == cause->app_method;
        is_past_call |= site->name == cause->call;
        found.callee = is_past_app_method || site->type == FRAME_TYPE_LABEL ? found.callee : site->name;
        if (is_past_call && site->name != last && site_is_application_code(profile, site)) {
            found.callers[found.caller_count++] = site->name;
        }
    }
    found.callee = found.callee || cause->app_method == cause->call ? found.callee : cause->app_method;
    return found;
}

static void write_name(const Profile *profile, const char *before, uint32_t name, Buffer *out) {
    buffer_printf(out, "%s", name ? before : "");
    unicode_append_printable(out, profile_string(profile, name));
}

static void write_histogram(const RequestGroup *group, Buffer *out) {
    HistogramBin bin = {0};
    for (size_t done = 0; next_bin(group, &done, &bin);) {
        int width = (int)((bin.count * WIDEST_BAR + group->count - 1) / group->count);
        buffer_printf(out, "  under %7s %9zu%s%.*s\n", format_time(bin.below).text, bin.count,
                      width ? "  " : "", width, "########################################");
    }
}

static void write_cause(const Profile *profile, const RequestComparison *comparison, const Cause *cause,
                        Buffer *out) {
    CauseContext context = cause_context(profile, cause);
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

static void write_slowest_one(const Profile *profile, const Request *request, Buffer *out) {
    Buffer thread = {0};
    profile_describe_thread(profile, request->thread, &thread);
    buffer_printf(out, "  The slowest began at %s on ", quantity_date(request->first.range.start).text);
    unicode_append_printable(out, buffer_text(&thread));
    write_name(profile, ", with the trace id ", request->trace_id, out);
    buffer_printf(out, ".\n");
    buffer_free(&thread);
}

static void write_group(const Profile *profile, const RequestGroup *group, Buffer *out) {
    RequestComparison comparison = compare(profile, group);
    write_name(profile, "", group->requests->name, out);
    buffer_printf(out, ": %zu %s%s; median %s, p99 %s, maximum %s\n", group->count,
                  group->requests->is_call ? "call" : "span", group->count > 1 ? "s" : "",
                  format_time(percentile(group, 50)).text, format_time(percentile(group, 99)).text,
                  format_time(percentile(group, 100)).text);
    write_histogram(group, out);
    if (group->count > 1) {
        buffer_printf(out, "\n  The slowest %zu took %s on average, and typical ones %s. The excess went to:\n",
                      count_slowest(group), format_time(to_nanoseconds(comparison.slow)).text,
                      format_time(to_nanoseconds(comparison.typical)).text);
    } else {
        buffer_printf(out, "\n  Its time went to:\n");
    }
    for (size_t i = 0; i < count_causes(&comparison); i++) {
        write_cause(profile, &comparison, BUFFER_ITEMS(&comparison.causes, Cause) + i, out);
    }
    if (comparison.samples < ENOUGH_SAMPLES) {
        buffer_printf(out,
                      "  That rests on %" PRIu64 " samples. Record for longer, or with a shorter interval.\n",
                      comparison.samples);
    }
    write_slowest_one(profile, &group->requests[group->count - 1], out);
    out->failed |= comparison.causes.failed;
    buffer_free(&comparison.causes);
}

void slow_write(const Profile *profile, uint64_t rows, Buffer *out) {
    Buffer groups = {0};
    size_t shown = find_groups(profile, rows, &groups);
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

static void write_string_json(const Profile *profile, const char *before, uint32_t string, Buffer *out) {
    buffer_printf(out, "%s", before);
    unicode_append_json(out, profile_string(profile, string));
}

/* Frees the comparison. */
static void write_comparison_json(const Profile *profile, RequestComparison comparison, Buffer *out) {
    buffer_printf(out, ", \"samples\": %" PRIu64 ", \"causes\": [", comparison.samples);
    for (size_t i = 0; i < count_causes(&comparison); i++) {
        const Cause *cause = BUFFER_ITEMS(&comparison.causes, Cause) + i;
        CauseContext context = cause_context(profile, cause);
        uint64_t excess = to_nanoseconds(cause->slow - cause->typical);
        buffer_printf(out, "%s{\"activity\": \"%s\", \"excess_ns\": %" PRIu64 ", \"share\": %" PRIu64 "e-4",
                      i ? ", " : "", activities[cause->activity].json, excess,
                      to_nanoseconds(1e4 * (double)excess / comparison.excess));
        write_string_json(profile, ", \"method\": ", cause->call, out);
        write_string_json(profile, ", \"callee\": ", context.callee, out);
        buffer_printf(out, ", \"callers\": [");
        for (size_t caller = 0; caller < context.caller_count; caller++) {
            write_string_json(profile, caller ? ", " : "", context.callers[caller], out);
        }
        buffer_printf(out, "]}");
    }
    buffer_printf(out, "]");
    out->failed |= comparison.causes.failed;
    buffer_free(&comparison.causes);
}

static void write_single_json(const Profile *profile, const Request *request, Buffer *out) {
    buffer_printf(out, "\n    {\"offset_ns\": %" PRId64 ", \"duration_ns\": %" PRIu64,
                  (int64_t)(request->first.range.start - profile_time_range(profile).start),
                  request_length(request));
    write_string_json(profile, ", \"thread\": ",
                      request->thread ? INTERNED(&profile->threads, ProfileThread, request->thread)->name : 0,
                      out);
    write_string_json(profile, ", \"trace_id\": ", request->trace_id, out);
    write_string_json(profile, ", \"labels\": ", request->labels, out);
    write_comparison_json(profile, excess_compare(profile, request, 1, NULL, 0), out);
    buffer_printf(out, "}");
}

static void write_lengths_json(const Profile *profile, const RequestGroup *group, Buffer *out) {
    write_string_json(profile, "\n  {\"name\": ", group->requests->name, out);
    buffer_printf(out,
                  ", \"traced\": %s, \"count\": %zu, \"median_ns\": %" PRIu64 ", \"p99_ns\": %" PRIu64
                  ", \"max_ns\": %" PRIu64 ", \"histogram\": [",
                  group->requests->is_call ? "true" : "false", group->count, percentile(group, 50),
                  percentile(group, 99), percentile(group, 100));
    HistogramBin bin = {0};
    for (size_t done = 0, first = true; next_bin(group, &done, &bin); first = false) {
        buffer_printf(out, "%s{\"below_ns\": %" PRIu64 ", \"count\": %zu}", first ? "" : ", ", bin.below,
                      bin.count);
    }
    buffer_printf(out, "]");
}

static void write_explanation_json(const Profile *profile, const RequestGroup *group, Buffer *out) {
    RequestComparison comparison = compare(profile, group);
    buffer_printf(out, ", \"slow_count\": %zu, \"slow_ns\": %" PRIu64 ", \"typical_ns\": %" PRIu64,
                  count_slowest(group), to_nanoseconds(comparison.slow), to_nanoseconds(comparison.typical));
    write_comparison_json(profile, comparison, out);
    buffer_printf(out, ", \"slowest\": [");
    for (size_t i = 0; i < MIN(group->count, MOST_SINGLES); i++) {
        buffer_printf(out, "%s", i ? "," : "");
        write_single_json(profile, &group->requests[group->count - 1 - i], out);
    }
    buffer_printf(out, "]");
}

void slow_write_json(const Profile *profile, uint64_t rows, bool explained, Buffer *out) {
    Buffer groups = {0};
    buffer_printf(out, "[");
    for (size_t i = 0, shown = find_groups(profile, rows, &groups); i < shown; i++) {
        buffer_printf(out, "%s", i ? "," : "");
        write_lengths_json(profile, BUFFER_ITEMS(&groups, RequestGroup) + i, out);
        if (explained) {
            write_explanation_json(profile, BUFFER_ITEMS(&groups, RequestGroup) + i, out);
        }
        buffer_printf(out, "}");
    }
    buffer_printf(out, "]");
    out->failed |= groups.failed;
    buffer_free(&groups);
}

void slow_write_lengths(const Profile *profile, uint64_t rows, Buffer *out) {
    Buffer groups = {0};
    buffer_printf(out, "\n%9s %9s %9s %9s  Method\n", "Calls", "Median", "p99", "Maximum");
    for (size_t i = 0, shown = find_groups(profile, rows, &groups); i < shown; i++) {
        const RequestGroup *group = BUFFER_ITEMS(&groups, RequestGroup) + i;
        buffer_printf(out, "%9zu %9s %9s %9s", group->count, format_time(percentile(group, 50)).text,
                      format_time(percentile(group, 99)).text, format_time(percentile(group, 100)).text);
        write_name(profile, "  ", group->requests->name, out);
        buffer_printf(out, "\n");
    }
    out->failed |= groups.failed;
    buffer_free(&groups);
}
