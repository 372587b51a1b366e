#include "analysis/request_index.h"

#include "base/group_sort.h"
#include "base/min_max.h"

/* Bounds the work for a thread whose parts all overlap. */
enum { DEEPEST_SEARCH = 64 };

typedef struct {
    uint64_t thread;
    TimeRange range;
    uint32_t outer; /* the position, from 1, of the latest part that was going on as this began; or 0 */
    RequestTag tag;
} TaggedPart;

static void add_part(RequestIndex *index, const RequestPart *part, RequestTag tag) {
    buffer_append(&index->parts, &(TaggedPart){part->thread, part->range, 0, tag}, sizeof(TaggedPart));
}

void request_index_add(RequestIndex *index, const Requests *requests, const Request *request, RequestTag tag) {
    add_part(index, &request->first, tag);
    for (RequestPartRange visits = requests_visits_of(requests, request); visits.next != visits.end;) {
        add_part(index, visits.next++, tag);
    }
}

static int by_thread_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const TaggedPart *a = left, *b = right;
    return request_part_order(&(RequestPart){.thread = a->thread, a->range},
                              &(RequestPart){.thread = b->thread, b->range});
}

static GroupKey thread_of(const void *part) {
    return (GroupKey){((const TaggedPart *)part)->thread, 0};
}

void request_index_finish(RequestIndex *index) {
    group_sort(&index->parts, sizeof(TaggedPart), thread_of, by_thread_and_start);
    TaggedPart *parts = BUFFER_ITEMS(&index->parts, TaggedPart);
    for (uint32_t i = 1; i < BUFFER_COUNT(&index->parts, TaggedPart); i++) {
        uint32_t outer = parts[i - 1].thread == parts[i].thread ? i : 0;
        while (outer && parts[outer - 1].range.end < parts[i].range.start) {
            outer = parts[outer - 1].outer;
        }
        parts[i].outer = outer;
    }
}

static void add_tag(RequestsAround *around, RequestTag tag) {
    for (size_t i = 0; i < around->count; i++) {
        if (around->tags[i].route == tag.route && around->tags[i].example == tag.example) {
            return;
        }
    }
    if (around->count < MOST_NESTED_TAGS) {
        around->tags[around->count++] = tag;
    }
}

RequestsAround request_index_find(const RequestIndex *index, uint64_t thread, uint64_t time) {
    const TaggedPart *parts = BUFFER_ITEMS(&index->parts, TaggedPart);
    TaggedPart later = {thread, .range = {time + 1, 0}};
    size_t next = buffer_search(&index->parts, sizeof later, &later, by_thread_and_start);
    bool has_next = next < BUFFER_COUNT(&index->parts, TaggedPart) && parts[next].thread == thread;
    RequestsAround around = {.until = has_next ? parts[next].range.start - 1 : UINT64_MAX};
    size_t at = next && parts[next - 1].thread == thread ? next : 0;
    for (int depth = 0; at && depth < DEEPEST_SEARCH; at = parts[at - 1].outer, depth++) {
        if (parts[at - 1].range.end >= time) {
            add_tag(&around, parts[at - 1].tag);
            around.until = MIN(around.until, parts[at - 1].range.end);
        }
    }
    return around;
}
