#include "profile/requests.h"

#include <fnmatch.h>

#include "base/min_max.h"

RequestTypes request_types_of(const Chunk *chunk) {
    const Types *types = &chunk->types;
    return (RequestTypes){types_named(types, "jdk.MethodTrace"), types_named(types, "jplumb.Span"),
                          types_named(types, "profiler.Span"), types_named(types, "jplumb.SpanVisit")};
}

static Span span_lasting(const Row *event, const char *names) {
    uint64_t start = MIN(chunk_time(event->chunk, row_named(event, "startTime")), INT64_MAX);
    int64_t length = chunk_span(event->chunk, (int64_t)row_named(event, names));
    return (Span){start, start + (uint64_t)MIN(MAX(length, 0), INT64_MAX / 4)};
}

Span span_of(const Row *event) {
    return span_lasting(event, "duration");
}

Part part_in(const Row *event, uint64_t thread) {
    return (Part){row_named(event, "spanId"), thread,
                  span_lasting(event, row_find(event, "stayed") < 0 ? "duration" : "stayed")};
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
    Span span = span_of(event);
    return span.end - span.start >= options->latency && (!*options->span || is_known_as(event, options->span));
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
    const Part *a = left, *b = right;
    return in_order((const uint64_t[3][2]){{a->id, b->id}, {a->span.start, b->span.start}});
}

static int by_thread_and_end(const void *left, const void *right, void *unused) {
    (void)unused;
    const Moment *a = left, *b = right;
    return in_order(
        (const uint64_t[3][2]){{a->source, b->source}, {a->thread, b->thread}, {a->span.end, b->span.end}});
}

bool requests_finish(Requests *requests) {
    buffer_sort(&requests->all, sizeof(Request), by_name_and_length, NULL);
    buffer_sort(&requests->visits, sizeof(Part), by_id_and_start, NULL);
    buffer_sort(&requests->moments, sizeof(Moment), by_thread_and_end, NULL);
    for (size_t i = 0; i < BUFFER_COUNT(&requests->moments, Moment); i++) {
        requests->has_wall |= BUFFER_ITEMS(&requests->moments, Moment)[i].source == SOURCE_WALL;
    }
    return !requests->all.failed && !requests->visits.failed && !requests->moments.failed;
}

static const void *first_from(const Buffer *items, size_t size, const void *sought,
                              int (*compare)(const void *, const void *, void *)) {
    const char *first = buffer_text(items).data;
    for (size_t count = items->size / size; count > 0;) {
        bool is_before = compare(first + count / 2 * size, sought, NULL) < 0;
        first += is_before ? (count / 2 + 1) * size : 0;
        count = is_before ? count - count / 2 - 1 : count / 2;
    }
    return first;
}

Parts requests_visits_of(const Requests *requests, const Request *request) {
    Part first = {.id = request->first.id}, last = {.id = first.id, .span.start = UINT64_MAX};
    return first.id && requests->visits.size
               ? (Parts){first_from(&requests->visits, sizeof(Part), &first, by_id_and_start),
                         first_from(&requests->visits, sizeof(Part), &last, by_id_and_start)}
               : (Parts){NULL, NULL};
}

Moments requests_moments_from(const Requests *requests, Moment sought) {
    Moment last = sought;
    last.span.end = UINT64_MAX;
    return requests->moments.size
               ? (Moments){first_from(&requests->moments, sizeof(Moment), &sought, by_thread_and_end),
                           first_from(&requests->moments, sizeof(Moment), &last, by_thread_and_end)}
               : (Moments){NULL, NULL};
}
