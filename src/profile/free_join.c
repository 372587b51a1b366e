#include "profile/free_join.h"

#include "base/hash.h"

/* The first chunk is often the only one, and must show growth by itself. */
enum { CENSUSES_IN_FIRST_CHUNK = 16, CENSUSES_IN_LATER_CHUNKS = 4 };

/* At one instant, a free is of the block that had the address before. */
static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const LiveObject *a = &((const BlockEvent *)left)->object, *b = &((const BlockEvent *)right)->object;
    return a->allocated != b->allocated ? (a->allocated < b->allocated ? -1 : 1)
                                        : (int)a->count - (int)b->count;
}

static uint64_t key_of(const BlockEvent *event) {
    return hash_word(event->process, event->address);
}

static bool apply(FreeJoin *join, const BlockEvent *event) {
    uint64_t position = table_get(&join->positions, key_of(event));
    BlockEvent *held = BUFFER_ITEMS(&join->held, BlockEvent);
    if (position) {
        join->held.size -= sizeof *event;
        held[position - 1] = held[BUFFER_COUNT(&join->held, BlockEvent)];
        if (!table_put(&join->positions, key_of(&held[position - 1]), position)) {
            return false;
        }
        table_remove(&join->positions, key_of(event));
    }
    if (!event->object.count) {
        join->has_frees = true;
        return true;
    }
    buffer_append(&join->held, event, sizeof *event);
    return !join->held.failed &&
           table_put(&join->positions, key_of(event), BUFFER_COUNT(&join->held, BlockEvent));
}

static bool take_census(const FreeJoin *join, ProcessHeap *heap, uint64_t process, HeapSnapshot census) {
    bool is_taken = true;
    for (size_t i = 0; is_taken && i < BUFFER_COUNT(&join->held, BlockEvent); i++) {
        BlockEvent block = BUFFER_ITEMS(&join->held, BlockEvent)[i];
        block.object.snapshot = census.time;
        census.objects += block.process == process;
        is_taken = block.process != process || heap_add_object(heap, block.object);
    }
    return is_taken && heap_end_snapshot(heap, census);
}

bool free_join_end_chunk(FreeJoin *join, ProcessHeap *heap, uint64_t process, SeriesKey series,
                         TimeRange range) {
    size_t count = BUFFER_COUNT(&join->events, BlockEvent), next = 0;
    size_t censuses = heap->times.size ? CENSUSES_IN_LATER_CHUNKS : CENSUSES_IN_FIRST_CHUNK;
    bool is_joined = !join->events.failed;
    buffer_sort(&join->events, sizeof(BlockEvent), by_time, NULL);
    const BlockEvent *events = BUFFER_ITEMS(&join->events, BlockEvent);
    for (size_t left = censuses; is_joined && left-- > 0;) {
        uint64_t time = range.end - (range.end - range.start) / censuses * left;
        for (; is_joined && next < count && (!left || events[next].object.allocated <= time); next++) {
            is_joined = apply(join, &events[next]);
        }
        if (!left || range.end - range.start >= censuses) {
            is_joined = is_joined && take_census(join, heap, process, (HeapSnapshot){series, .time = time});
        }
    }
    buffer_clear(&join->events);
    return is_joined;
}

void free_join_free(FreeJoin *join) {
    buffer_free(&join->events);
    buffer_free(&join->held);
    table_free(&join->positions);
}
