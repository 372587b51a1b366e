/* Where requests' time went, for `slow`. */
#include "report/causes.h"

#include <inttypes.h>

#include "analysis/call_counts.h"
#include "base/min_max.h"
#include "base/unicode.h"
#include "report/report.h"

enum { MOST_MEANWHILE = 2, CAUSES_WITH_MEANWHILE = 2 };

static const struct {
    const char *json, *words;
} activities[ACTIVITY_COUNT] = {
    [ACTIVITY_RUNNING] = {"running", "on CPU"},
    [ACTIVITY_WAITING] = {"waiting", "waiting"},
    [ACTIVITY_LOCK] = {"lock", "on a lock"},
    [ACTIVITY_QUEUED] = {"queued", "queued"},
    [ACTIVITY_UNSEEN] = {"unseen", "unseen"},
    [ACTIVITY_PAUSED] = {"paused", "paused"},
    [ACTIVITY_CORE] = {"waiting for a core", "waiting for a core"},
    [ACTIVITY_SOCKET] = {"socket", "socket"},
    [ACTIVITY_FILE] = {"file", "file"},
    [ACTIVITY_PROBE] = {"jplumb", "jplumb"},
};

static const Cause *cause_at(const RequestComparison *comparison, size_t index) {
    return BUFFER_ITEMS(&comparison->causes, Cause) + index;
}

static uint64_t excess_of(const Cause *cause) {
    return whole_number(cause->slow - cause->typical);
}

/* What there is to say besides the method; can be empty. */
static Text reason_of(const Profile *profile, const Cause *cause) {
    bool has_wall = profile->requests.has_wall;
    switch (cause->activity) {
    case ACTIVITY_PAUSED:
        return cause->reason == LATE_THREAD ? text_of("a thread was late for a safepoint")
                                            : pause_reason(profile, cause->reason);
    case ACTIVITY_CORE: return text_of(cause->is_throttled ? "throttled by the CPU quota" : "");
    case ACTIVITY_PROBE: return text_of("in jplumb's own probes");
    case ACTIVITY_QUEUED: return text_of("between one thread and the next");
    case ACTIVITY_UNSEEN:
        return text_of(has_wall ? "between samples"
                                : "off CPU, or between samples; record with --wall to see waits");
    case ACTIVITY_RUNNING:
        return text_of(has_wall && !profile->requests.cpu_range.end
                           ? "or waiting for a core; CPU samples would tell"
                           : "");
    default: return text_of("");
    }
}

static void write_place(const Profile *profile, const Cause *cause, Buffer *out) {
    Text reason = reason_of(profile, cause);
    unicode_append_printable(out, reason);
    if (!cause->method) {
        return;
    }
    bool is_asked_for = cause->activity == ACTIVITY_PAUSED && cause->reason != LATE_THREAD;
    buffer_printf(out, "%s", !reason.size ? "" : is_asked_for ? ", set off by " : ": ");
    blame_write(profile, (Blame){cause->method, excess_callee(cause)}, out);
    Callers callers = excess_find_callers(profile, cause);
    buffer_printf(out, "%s", callers.count ? ", from " : "");
    unicode_append_printable(out, profile_string(profile, callers.names[0]));
}

static size_t count_meanwhile(const RequestComparison *others) {
    size_t count = 0;
    while (count < MIN(excess_count_causes(others), MOST_MEANWHILE) &&
           cause_at(others, count)->slow > others->excess / 10) {
        count++;
    }
    return count;
}

static void write_meanwhile(const Profile *profile, const Cause *cause, Buffer *out) {
    RequestComparison others = excess_find_meanwhile(profile, cause);
    for (size_t i = 0; i < count_meanwhile(&others); i++) {
        const Cause *other = cause_at(&others, i);
        buffer_printf(out, "%20smeanwhile, other requests: %s %s, ", "",
                      quantity_share(excess_of(other), whole_number(others.excess)).text,
                      activities[other->activity].words);
        write_place(profile, other, out);
        buffer_printf(out, "\n");
    }
    out->failed |= others.causes.failed;
    buffer_free(&others.causes);
}

void causes_write(const Profile *profile, const RequestComparison *comparison, size_t most, Buffer *out) {
    size_t count = MIN(excess_count_causes(comparison), most), width = strlen(activities[ACTIVITY_LOCK].words);
    for (size_t i = 0; i < count; i++) {
        width = MAX(width, strlen(activities[cause_at(comparison, i)->activity].words));
    }
    for (size_t i = 0; i < count; i++) {
        const Cause *cause = cause_at(comparison, i);
        buffer_printf(out, "  %6s %9s  %-*s  ",
                      quantity_share(excess_of(cause), whole_number(comparison->excess)).text,
                      quantity_rounded(QUANTITY_DURATION, excess_of(cause)).text, (int)width,
                      activities[cause->activity].words);
        write_place(profile, cause, out);
        buffer_printf(out, "\n");
        if (i < CAUSES_WITH_MEANWHILE && cause->slow - cause->typical > comparison->excess / 5 &&
            most == SIZE_MAX) {
            write_meanwhile(profile, cause, out);
        }
    }
    out->failed |= comparison->causes.failed;
}

static void write_cause_json(const Profile *profile, const RequestComparison *comparison, const Cause *cause,
                             JsonWriter *json) {
    Callers callers = excess_find_callers(profile, cause);
    json_string(json, "activity", activities[cause->activity].json);
    json_uint(json, "excess_ns", excess_of(cause));
    json_scaled(json, "share", whole_number(1e4 * (double)excess_of(cause) / comparison->excess), 4);
    json_text(json, "method", profile_string(profile, cause->method));
    json_text(json, "callee", profile_string(profile, excess_callee(cause)));
    json_text(json, "reason", reason_of(profile, cause));
    json_begin_array(json, "callers");
    for (size_t i = 0; i < callers.count; i++) {
        json_text(json, NULL, profile_string(profile, callers.names[i]));
    }
    json_end_array(json);
}

static void write_meanwhile_json(const Profile *profile, const Cause *cause, JsonWriter *json) {
    RequestComparison others = excess_find_meanwhile(profile, cause);
    json_begin_array(json, "meanwhile");
    for (size_t i = 0; i < count_meanwhile(&others); i++) {
        json_begin_object(json, NULL);
        write_cause_json(profile, &others, cause_at(&others, i), json);
        json_end_object(json);
    }
    json_end_array(json);
    json->out->failed |= others.causes.failed;
    buffer_free(&others.causes);
}

void causes_write_json(const Profile *profile, const RequestComparison *comparison, const char *key,
                       bool with_meanwhile, JsonWriter *json) {
    json_begin_array(json, key);
    for (size_t i = 0; i < excess_count_causes(comparison); i++) {
        json_begin_object(json, NULL);
        write_cause_json(profile, comparison, cause_at(comparison, i), json);
        if (with_meanwhile && i < CAUSES_WITH_MEANWHILE) {
            write_meanwhile_json(profile, cause_at(comparison, i), json);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json->out->failed |= comparison->causes.failed;
}

void call_counts_write(const Profile *profile, RequestSlice slow, RequestSlice typical, Buffer *out) {
    Buffer counts = {0};
    call_counts_compare(profile, slow, typical, &counts);
    for (size_t i = 0; i < BUFFER_COUNT(&counts, CallCount); i++) {
        CallCount count = BUFFER_ITEMS(&counts, CallCount)[i];
        buffer_printf(out, "  They make %s", quantity_grouped(count.slow).text);
        buffer_printf(out, count.name ? " calls of " : " queries");
        unicode_append_printable(out, profile_string(profile, count.name));
        if (typical.count) {
            buffer_printf(out, ", where typical requests make %s", quantity_grouped(count.typical).text);
        }
        buffer_printf(out, typical.count ? ".\n" : " each.\n");
    }
    out->failed |= counts.failed;
    buffer_free(&counts);
}

void call_counts_write_json(const Profile *profile, RequestSlice slow, RequestSlice typical, JsonWriter *json) {
    Buffer counts = {0};
    call_counts_compare(profile, slow, typical, &counts);
    json_begin_array(json, "counts");
    for (size_t i = 0; i < BUFFER_COUNT(&counts, CallCount); i++) {
        CallCount count = BUFFER_ITEMS(&counts, CallCount)[i];
        json_begin_object(json, NULL);
        json_text(json, "name", count.name ? profile_string(profile, count.name) : text_of("queries"));
        json_uint(json, "slow", count.slow);
        json_uint(json, "typical", typical.count ? count.typical : count.slow);
        json_end_object(json);
    }
    json_end_array(json);
    json->out->failed |= counts.failed;
    buffer_free(&counts);
}
