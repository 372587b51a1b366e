#include "profile/requests.h"

#include <fnmatch.h>

#include "base/group_sort.h"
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

enum { SAMPLES_FOR_EACH_MILESTONE = 8 };

static int in_order(const uint64_t keys[2][2]) {
    size_t i = keys[0][0] == keys[0][1];
    return (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
}

static GroupKey name_of(const void *item) {
    const Request *request = item;
    return (GroupKey){request->name, request->is_call};
}

static int by_length(const void *left, const void *right, void *unused) {
    (void)unused;
    return (request_length(left) > request_length(right)) - (request_length(left) < request_length(right));
}

static int by_id_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const RequestPart *a = left, *b = right;
    return in_order((const uint64_t[2][2]){{a->id, b->id}, {a->range.start, b->range.start}});
}

static GroupKey source_and_thread(const void *item) {
    const TimedSample *sample = item;
    return (GroupKey){sample->source, sample->thread};
}

static int by_end(const void *left, const void *right, void *unused) {
    (void)unused;
    const TimedSample *a = left, *b = right;
    return (a->range.end > b->range.end) - (a->range.end < b->range.end);
}

static uint64_t key_of_thread(const TimedSample *sample) {
    return hash_word(0, sample->thread) + sample->source;
}

int request_part_order(const RequestPart *a, const RequestPart *b) {
    return in_order((const uint64_t[2][2]){{a->thread, b->thread}, {a->range.start, b->range.start}});
}

static int by_thread_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    return request_part_order(&((const TracedCall *)left)->part, &((const TracedCall *)right)->part);
}

void requests_note_sampling(Requests *requests, const TimedSample *sample) {
    TimeRange *cpu = &requests->cpu_range;
    requests->has_wall |= sample->source == SOURCE_WALL;
    if (sample->source == SOURCE_CPU) {
        *cpu = (TimeRange){cpu->end ? MIN(cpu->start, sample->range.start) : sample->range.start,
                           MAX(cpu->end, sample->range.end)};
    }
}

static void index_samples(Requests *requests) {
    for (size_t i = 0, first = 0, count = BUFFER_COUNT(&requests->timed_samples, TimedSample); i < count; i++) {
        const TimedSample *sample = BUFFER_ITEMS(&requests->timed_samples, TimedSample) + i;
        if (i + 1 == count || key_of_thread(sample + 1) != key_of_thread(sample)) {
            requests->milestones.failed |=
                !table_put(&requests->threads, key_of_thread(sample), (uint64_t)first << 32 | (i + 1));
            first = i + 1;
        }
        buffer_append(&requests->milestones, &sample->range.end,
                      i % SAMPLES_FOR_EACH_MILESTONE ? 0 : sizeof(uint64_t));
    }
}

bool requests_finish(Requests *requests, bool is_explained) {
    group_sort(&requests->all, sizeof(Request), name_of, by_length);
    buffer_sort(&requests->visits, sizeof(RequestPart), by_id_and_start, NULL);
    group_sort(&requests->timed_samples, sizeof(TimedSample), source_and_thread, by_end);
    index_samples(requests);
    for (size_t i = 0; is_explained && i < BUFFER_COUNT(&requests->all, Request); i++) {
        const Request *request = BUFFER_ITEMS(&requests->all, Request) + i;
        buffer_append(&requests->calls, &(TracedCall){request->first, request},
                      request->is_call ? sizeof(TracedCall) : 0);
    }
    buffer_sort(&requests->calls, sizeof(TracedCall), by_thread_and_start, NULL);
    return !requests->all.failed && !requests->visits.failed && !requests->timed_samples.failed &&
           !requests->calls.failed && !requests->milestones.failed;
}

void requests_free(Requests *requests) {
    Buffer *buffers[] = {&requests->all, &requests->visits, &requests->timed_samples, &requests->calls,
                         &requests->milestones};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffer_free(buffers[i]);
    }
    table_free(&requests->threads);
}

size_t requests_bytes(const Requests *requests) {
    return requests->all.size + requests->visits.size + requests->timed_samples.size +
           requests->call_count * sizeof(TracedCall);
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
    const TimedSample *all = BUFFER_ITEMS(&requests->timed_samples, TimedSample);
    uint64_t found = table_get(&requests->threads, key_of_thread(&sought));
    size_t first = found >> 32, end = (uint32_t)found;
    if (!found) {
        return (TimedSampleRange){NULL, NULL};
    }
    size_t milestone = first / SAMPLES_FOR_EACH_MILESTONE;
    for (size_t count = (end - 1) / SAMPLES_FOR_EACH_MILESTONE - milestone + 1; count > 1; count -= count / 2) {
        milestone += BUFFER_ITEMS(&requests->milestones, uint64_t)[milestone + count / 2] < sought.range.end
                         ? count / 2
                         : 0;
    }
    first = MAX(first, milestone * SAMPLES_FOR_EACH_MILESTONE);
    while (first < end && all[first].range.end < sought.range.end) {
        first++;
    }
    return (TimedSampleRange){all + first, all + end};
}
