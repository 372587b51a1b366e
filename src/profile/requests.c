#include "profile/requests.h"

#include <fnmatch.h>

#include "base/min_max.h"

RequestTypes request_types_of(const Chunk *chunk) {
    const Types *types = &chunk->types;
    return (RequestTypes){types_named(types, "jdk.MethodTrace"), types_named(types, "jplumb.Span"),
                          types_named(types, "profiler.Span"), types_named(types, "jplumb.SpanVisit")};
}

static TimeRange time_range_of(const Row *event, const char *names) {
    uint64_t start = MIN(chunk_time(event->chunk, row_named(event, "startTime")), INT64_MAX);
    uint64_t ticks = chunk_is_legacy(event->chunk) ? row_named(event, "endTime") - row_named(event, "startTime")
                                                   : row_named(event, names);
    int64_t length = chunk_span(event->chunk, (int64_t)ticks);
    return (TimeRange){start, start + (uint64_t)MIN(MAX(length, 0), INT64_MAX / 4)};
}

TimeRange request_time_of(const Row *event) {
    return time_range_of(event, "duration");
}

RequestPart request_part_of(const Row *event, uint64_t thread) {
    return (RequestPart){row_named(event, "spanId"), thread,
                         time_range_of(event, row_find(event, "stayed") < 0 ? "duration" : "stayed"),
                         row_named(event, "task")};
}

static void append_name(const Row *event, Buffer *out) {
    Row method, class;
    if (!row_follow(event, row_find(event, "method"), &method)) {
        row_text(event, row_find(event, "name|tag"), out);
        return;
    }
    row_follow(&method, row_find(&method, "type"), &class);
    row_text(&class, row_find(&class, "name"), out);
    for (size_t i = 0; i < out->size; i++) {
        out->data[i] = out->data[i] == '/' ? '.' : out->data[i];
    }
    buffer_append_byte(out, '.');
    row_text(&method, row_find(&method, "name"), out);
}

static bool has_line(Text lines, const char *wanted) {
    for (const char *end; (end = memchr(lines.data, '\n', lines.size));
         lines = text_after(lines, (size_t)(end + 1 - lines.data))) {
        if (text_is((Text){lines.data, (size_t)(end - lines.data)}, wanted)) {
            return true;
        }
    }
    return text_is(lines, wanted);
}

Text request_label(Text labels, const char *key) {
    while (labels.size) {
        const char *end = memchr(labels.data, '\n', labels.size);
        Text line = {labels.data, end ? (size_t)(end - labels.data) : labels.size};
        if (text_starts_with(line, key) && text_starts_with(text_after(line, strlen(key)), "=")) {
            return text_after(line, strlen(key) + 1);
        }
        labels = text_after(labels, line.size + (end != NULL));
    }
    return text_of("");
}

static bool is_known_as(const Row *event, const char *wanted) {
    Buffer text = {0};
    append_name(event, &text);
    buffer_printf(&text, "%s", "");
    bool has_name = !text.failed && fnmatch(wanted, buffer_text(&text).data, FNM_NOESCAPE) == 0;
    buffer_append_byte(&text, '\n');
    row_text(event, row_find(event, "traceId"), &text);
    buffer_append_byte(&text, '\n');
    row_text(event, row_find(event, "labels"), &text);
    bool found = has_name || has_line(buffer_text(&text), wanted);
    buffer_free(&text);
    return found;
}

bool request_is_chosen(const Options *options, const Row *event) {
    TimeRange range = request_time_of(event);
    return range.end - range.start >= options->latency &&
           (!*options->span || is_known_as(event, options->span));
}

static int in_order(const uint64_t keys[3][2]) {
    size_t i = keys[0][0] != keys[0][1] ? 0 : keys[1][0] != keys[1][1] ? 1 : 2;
    return (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
}

static int by_name_and_length(const void *left, const void *right, void *unused) {
    (void)unused;
    const Request *a = left, *b = right;
    return in_order((const uint64_t[3][2]){
        {a->name, b->name}, {a->is_call, b->is_call}, {request_length(a), request_length(b)}});
}

static int by_id_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const RequestPart *a = left, *b = right;
    return in_order((const uint64_t[3][2]){{a->id, b->id}, {a->range.start, b->range.start}});
}

static int by_thread_and_end(const void *left, const void *right, void *unused) {
    (void)unused;
    const TimedSample *a = left, *b = right;
    return in_order(
        (const uint64_t[3][2]){{a->source, b->source}, {a->thread, b->thread}, {a->range.end, b->range.end}});
}

int request_part_order(const RequestPart *a, const RequestPart *b) {
    return in_order((const uint64_t[3][2]){{a->thread, b->thread}, {a->range.start, b->range.start}});
}

static int by_thread_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    return request_part_order(&((const TracedCall *)left)->part, &((const TracedCall *)right)->part);
}

static void survey_samples(Requests *requests) {
    TimeRange *cpu = &requests->cpu_range;
    for (size_t i = 0; i < BUFFER_COUNT(&requests->timed_samples, TimedSample); i++) {
        const TimedSample *sample = BUFFER_ITEMS(&requests->timed_samples, TimedSample) + i;
        requests->has_wall |= sample->source == SOURCE_WALL;
        if (sample->source == SOURCE_CPU) {
            *cpu = (TimeRange){cpu->end ? MIN(cpu->start, sample->range.start) : sample->range.start,
                               MAX(cpu->end, sample->range.end)};
        }
    }
}

bool requests_finish(Requests *requests, bool is_explained) {
    buffer_sort(&requests->all, sizeof(Request), by_name_and_length, NULL);
    buffer_sort(&requests->visits, sizeof(RequestPart), by_id_and_start, NULL);
    buffer_sort(&requests->timed_samples, sizeof(TimedSample), by_thread_and_end, NULL);
    survey_samples(requests);
    for (size_t i = 0; is_explained && i < BUFFER_COUNT(&requests->all, Request); i++) {
        const Request *request = BUFFER_ITEMS(&requests->all, Request) + i;
        buffer_append(&requests->calls, &(TracedCall){request->first, request},
                      request->is_call ? sizeof(TracedCall) : 0);
    }
    buffer_sort(&requests->calls, sizeof(TracedCall), by_thread_and_start, NULL);
    return !requests->all.failed && !requests->visits.failed && !requests->timed_samples.failed &&
           !requests->calls.failed;
}

static const void *first_from(const Buffer *items, size_t size, const void *sought,
                              int (*compare)(const void *, const void *, void *)) {
    return items->size ? items->data + buffer_search(items, size, sought, compare) * size : NULL;
}

RequestPartRange requests_visits_of(const Requests *requests, const Request *request) {
    RequestPart first = {.id = request->first.id}, last = {.id = first.id, .range.start = UINT64_MAX};
    return first.id ? (RequestPartRange){first_from(&requests->visits, sizeof first, &first, by_id_and_start),
                                         first_from(&requests->visits, sizeof last, &last, by_id_and_start)}
                    : (RequestPartRange){NULL, NULL};
}

TracedCallRange requests_calls_within(const Requests *requests, RequestPart part) {
    TracedCall first = {.part = part}, last = {.part = part};
    last.part.range.start = MAX(part.range.start, part.range.end);
    return (TracedCallRange){first_from(&requests->calls, sizeof first, &first, by_thread_and_start),
                             first_from(&requests->calls, sizeof last, &last, by_thread_and_start)};
}

bool requests_had_cpu_samples(const Requests *requests, const Request *request) {
    TimeRange cpu = requests->cpu_range;
    return cpu.end && request->first.range.start + SECOND >= cpu.start &&
           request->first.range.start <= cpu.end + SECOND;
}

TimedSampleRange timed_samples_from(const Requests *requests, TimedSample sought) {
    TimedSample last = sought;
    last.range.end = UINT64_MAX;
    return (TimedSampleRange){first_from(&requests->timed_samples, sizeof sought, &sought, by_thread_and_end),
                              first_from(&requests->timed_samples, sizeof last, &last, by_thread_and_end)};
}
