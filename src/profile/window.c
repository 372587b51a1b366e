#include "profile/window.h"

#include <stdlib.h>
#include <time.h>

#include "base/min_max.h"
#include "jfr/reader.h"

static bool asks_for_requests(const Options *options) {
    return OPTION_GIVEN(options, latency) || *options->span;
}

bool window_is_asked_for(const Options *options) {
    return *options->from || *options->to || asks_for_requests(options);
}

/* What may follow the seconds: a fraction, and a zone. */
static bool finish_clock_time(struct tm *parts, const char *rest, uint64_t *time) {
    uint64_t fraction = 0;
    if (*rest == '.') {
        for (uint64_t scale = SECOND / 10; *++rest >= '0' && *rest <= '9'; scale /= 10) {
            fraction += scale * (uint64_t)(*rest - '0');
        }
    }
    bool has_zone = *rest != '\0';
    rest = has_zone ? strptime(rest, "%z", parts) : rest;
    long zone = parts->tm_gmtoff;
    parts->tm_isdst = -1;
    time_t seconds = has_zone ? timegm(parts) - zone : mktime(parts);
    *time = (uint64_t)seconds * SECOND + fraction;
    return rest && !*rest && seconds >= 0 && (uint64_t)seconds < INT64_MAX / SECOND;
}

/* A time without a date is taken on the day that puts it nearest to the recording. */
static bool parse_clock_time(const char *text, TimeRange whole, uint64_t *time) {
    static const char *const forms[] = {"%FT%T", "%F %T", "%FT%R", "%F %R", "%T", "%R"};
    const uint64_t day = 86400 * SECOND;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm parts;
        localtime_r(&(time_t){(time_t)(MAX(whole.start, 2 * day) / SECOND)}, &parts);
        parts.tm_sec = 0;
        const char *rest = strptime(text, forms[i], &parts);
        if (rest && finish_clock_time(&parts, rest, time)) {
            bool next_day_is_nearer = *time < whole.start && whole.start - *time + whole.end > *time + day;
            *time += forms[i][1] != 'F' && next_day_is_nearer ? day : 0;
            return true;
        }
    }
    return false;
}

static bool parse_time(const char *text, TimeRange whole, uint64_t *time, Error *error) {
    const uint64_t least_date = 1000000000 * SECOND; /* as in async-profiler, a large number counts from 1970 */
    uint64_t distance;
    bool from_end = *text == '-';
    if (quantity_parse(QUANTITY_LATENCY, text + (from_end || *text == '+'), &distance, error)) {
        *time = from_end ? whole.end - MIN(distance, whole.end)
                         : distance + (distance < least_date ? whole.start : 0);
        return true;
    }
    return parse_clock_time(text, whole, time) ||
           fail(error, "'%s' is not a time such as 30s, -30s, 14:05:00 or 2026-03-01T14:05:00Z", text);
}

static bool parse_range(const Options *options, TimeRange whole, TimeRange *range, Error *error) {
    *range = (TimeRange){0, UINT64_MAX};
    return (!*options->from || parse_time(options->from, whole, &range->start, error)) &&
           (!*options->to || parse_time(options->to, whole, &range->end, error));
}

bool window_check(const Options *options, Error *error) {
    return parse_range(options, (TimeRange){0, 0}, &(TimeRange){0, 0}, error);
}

static uint64_t keep_part(WindowScan *scan, const Row *event) {
    Row thread;
    row_follow(event, row_find(event, "eventThread"), &thread);
    RequestPart part = request_part_of(event, thread_identity(&scan->settings, &thread));
    buffer_append(&scan->parts, &part, sizeof part);
    return part.id;
}

/* A visit can be written before its span, so all visits are kept until the chosen spans are known. */
static void scan_requests(WindowScan *scan, const Chunk *chunk) {
    RequestTypes types = request_types_of(chunk);
    bool keeps_parts = asks_for_requests(scan->options);
    EventRecord event;
    Row row;
    if (keeps_parts) {
        settings_read(&scan->settings, chunk);
    }
    for (Cursor records = CHUNK_RECORDS_OF(types.call, types.span, types.tagged_span, types.visit);
         chunk_next_event(chunk, &records, &event);) {
        if (is_request_type(types, event.type) && row_read(&row, chunk, event.type, &event.body)) {
            TimeRange time = request_time_of(&row);
            scan->longest_request = MAX(scan->longest_request, time.end - time.start);
            if (keeps_parts && request_is_chosen(scan->options, &row)) {
                uint64_t id = keep_part(scan, &row);
                scan->parts.failed |= !table_put(&scan->chosen, id, true);
            }
        } else if (keeps_parts && event.type == types.visit && row_read(&row, chunk, event.type, &event.body)) {
            keep_part(scan, &row);
        }
    }
}

static bool scan_chunk(void *state, const Chunk *chunk, Error *error) {
    WindowScan *scan = state;
    uint64_t start = chunk->header.start_time;
    scan->whole.start = scan->whole.end ? MIN(scan->whole.start, start) : start;
    scan->whole.end = MAX(scan->whole.end, start + chunk->header.duration);
    scan_requests(scan, chunk);
    return !scan->parts.failed || fail(error, "out of memory");
}

void window_scan_free(WindowScan *scan) {
    buffer_free(&scan->parts);
    table_free(&scan->chosen);
}

bool window_scan_read(WindowScan *scan, Stream *stream, Error *error) {
    if (!reader_recognizes(stream)) {
        return fail(error, "%s is no JFR recording, so it has no times", stream->name);
    }
    return reader_read(stream, (ChunkVisitor){scan_chunk, scan, NULL}, error);
}

static int by_thread_and_start(const void *left, const void *right) {
    return request_part_order(left, right);
}

static void join_overlapping(Buffer *buffer) {
    RequestPart *calls = BUFFER_ITEMS(buffer, RequestPart);
    size_t count = BUFFER_COUNT(buffer, RequestPart), last = 0;
    qsort(calls, count, sizeof *calls, by_thread_and_start);
    for (size_t i = 1; i < count; i++) {
        if (calls[i].thread == calls[last].thread && calls[i].range.start <= calls[last].range.end) {
            calls[last].range.end = MAX(calls[last].range.end, calls[i].range.end);
        } else {
            calls[++last] = calls[i];
        }
    }
    buffer->size = (last + 1) * sizeof *calls;
}

bool window_from_scan(WindowScan *scan, Window *window, Error *error) {
    const Options *options = scan->options;
    TimeRange whole = scan->whole;
    window->longest_request = scan->longest_request;
    window->only_requests = asks_for_requests(options);
    for (size_t i = 0; i < BUFFER_COUNT(&scan->parts, RequestPart); i++) {
        const RequestPart *part = BUFFER_ITEMS(&scan->parts, RequestPart) + i;
        buffer_append(&window->parts, part, table_get(&scan->chosen, part->id) ? sizeof *part : 0);
    }
    if (window->parts.failed) {
        return fail(error, "out of memory");
    }
    if (window->parts.size) {
        join_overlapping(&window->parts);
    } else if (*options->span) {
        return fail(error, "no span or traced call is known as '%s'%s; `jplumb slow` lists their names",
                    options->span, options->latency ? " and lasted that long" : "");
    } else if (window->only_requests) {
        return fail(error, "the recording has no span or traced call that lasted %s or more",
                    quantity_rounded(QUANTITY_DURATION, options->latency).text);
    }
    if (!parse_range(options, whole, &window->range, error)) {
        return false;
    }
    return MAX(window->range.start, whole.start) <= MIN(window->range.end, whole.end) ||
           fail(error, "--from and --to leave nothing of the recording, which lasts %s from %s",
                quantity_rounded(QUANTITY_DURATION, whole.end - whole.start).text,
                quantity_date(whole.start).text);
}

static int against_instant(const void *key, const void *element) {
    const RequestPart *instant = key, *call = element;
    int order = by_thread_and_start(instant, call);
    return order > 0 && instant->thread == call->thread && instant->range.start <= call->range.end ? 0 : order;
}

bool window_contains(const Window *window, uint64_t time, uint64_t thread) {
    RequestPart instant = {0, thread, {time, time}, false};
    return time >= window->range.start && time <= window->range.end &&
           (!window->only_requests ||
            bsearch(&instant, window->parts.data, BUFFER_COUNT(&window->parts, RequestPart), sizeof instant,
                    against_instant));
}

/* The added second is for the samples that date a late thread, and the waits that go on after a pause. */
bool window_is_near(const Window *window, TimeRange time) {
    uint64_t margin = window->longest_request + SECOND;
    return time.end >= window->range.start - MIN(margin, window->range.start) &&
           time.start - MIN(margin, time.start) <= window->range.end;
}
