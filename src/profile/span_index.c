#include "profile/span_index.h"

#include "base/min_max.h"

enum { DEEPEST_NESTING = 8 };

typedef struct {
    EventRecord event;
    uint32_t label; /* 0 until a sample needs it */
} IndexedSpan;

typedef struct {
    RequestPart part;
    uint64_t span; /* a position in `spans`, from 1 */
} IndexedPart;

static int by_thread_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    return request_part_order(&((const IndexedPart *)left)->part, &((const IndexedPart *)right)->part);
}

void span_index_build(SpanIndex *index, Constants *constants, const Chunk *chunk) {
    RequestTypes types = request_types_of(chunk);
    Table positions = {0};
    EventRecord event;
    Row row;
    for (Cursor records = CHUNK_RECORDS_OF(types.span, types.tagged_span, types.visit);
         chunk_next_event(chunk, &records, &event);) {
        bool is_span = event.type == types.span || event.type == types.tagged_span;
        Cursor body = event.body;
        if ((is_span || event.type == types.visit) && row_read(&row, chunk, event.type, &body)) {
            buffer_append(&index->spans, &(IndexedSpan){event, 0}, is_span ? sizeof(IndexedSpan) : 0);
            IndexedPart part = {
                request_part_of(&row, constants_identity(constants, &row, row_find(&row, "eventThread"))),
                is_span ? BUFFER_COUNT(&index->spans, IndexedSpan) : 0};
            buffer_append(&index->parts, &part, sizeof part);
            index->parts.failed |= part.span && part.part.id && !table_put(&positions, part.part.id, part.span);
        }
    }
    for (size_t i = 0; i < BUFFER_COUNT(&index->parts, IndexedPart); i++) {
        IndexedPart *part = BUFFER_ITEMS(&index->parts, IndexedPart) + i;
        part->span = part->span ? part->span : table_get(&positions, part->part.id);
    }
    buffer_sort(&index->parts, sizeof(IndexedPart), by_thread_and_start, NULL);
    constants->profile->failed |= index->parts.failed || index->spans.failed;
    table_free(&positions);
}

static uint32_t add_text(Profile *profile, Text text) {
    return text.size ? profile_add_string(profile, text) : 0;
}

static uint32_t label_of(IndexedSpan *span, Profile *profile, const Chunk *chunk) {
    Row row;
    Cursor body = span->event.body;
    if (!span->label && row_read(&row, chunk, span->event.type, &body)) {
        Buffer name = {0}, trace_id = {0}, labels = {0};
        row_text(&row, row_find(&row, "name|tag"), &name);
        row_text(&row, row_find(&row, "traceId"), &trace_id);
        row_text(&row, row_find(&row, "labels"), &labels);
        SpanLabel label = {add_text(profile, buffer_text(&name)), add_text(profile, buffer_text(&trace_id)),
                           add_text(profile, request_label(buffer_text(&labels), "span_id"))};
        span->label = interner_add(&profile->span_labels, &label, sizeof label);
        profile->failed |= !span->label;
        buffer_free(&name);
        buffer_free(&trace_id);
        buffer_free(&labels);
    }
    return span->label;
}

/* The innermost, unless one around it has a span id and so is what a tracer knows. */
uint32_t span_index_find(SpanIndex *index, Profile *profile, const Chunk *chunk, uint64_t thread,
                         uint64_t time) {
    const IndexedPart *parts = BUFFER_ITEMS(&index->parts, IndexedPart);
    IndexedPart after = {.part = {0, thread, {time + 1, 0}, false}};
    size_t end = buffer_search(&index->parts, sizeof after, &after, by_thread_and_start);
    uint32_t found = 0;
    for (size_t i = end; i > end - MIN(end, DEEPEST_NESTING) && parts[i - 1].part.thread == thread; i--) {
        uint32_t label =
            parts[i - 1].span && time <= parts[i - 1].part.range.end
                ? label_of(BUFFER_ITEMS(&index->spans, IndexedSpan) + parts[i - 1].span - 1, profile, chunk)
                : 0;
        if (label && INTERNED(&profile->span_labels, SpanLabel, label)->span_id) {
            return label;
        }
        found = found ? found : label;
    }
    return found;
}

void span_index_free(SpanIndex *index) {
    buffer_free(&index->parts);
    buffer_free(&index->spans);
}
