#include "profile/heaps.h"

#include "base/min_max.h"

ProcessHeap *heaps_of(Heaps *heaps, uint64_t process) {
    uint64_t position = table_get(&heaps->positions, process);
    if (!position) {
        buffer_append(&heaps->processes, &(ProcessHeap){.process = process}, sizeof(ProcessHeap));
        position = heaps_count(heaps);
        if (heaps->processes.failed || !table_put(&heaps->positions, process, position)) {
            return NULL;
        }
    }
    return heaps_at(heaps, position - 1);
}

/* Pending objects of another time belong to a snapshot that was cut short. */
static void drop_pending_unless_at(ProcessHeap *heap, uint64_t time) {
    if (heap->pending.size && BUFFER_ITEMS(&heap->pending, LiveObject)->snapshot != time) {
        buffer_clear(&heap->pending);
    }
}

bool heap_add_object(ProcessHeap *heap, LiveObject object) {
    drop_pending_unless_at(heap, object.snapshot);
    buffer_append(&heap->pending, &object, sizeof object);
    return !heap->pending.failed;
}

static bool add_usages(ProcessHeap *heap) {
    Table positions = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&heap->pending, LiveObject) && !heap->usages.failed; i++) {
        const LiveObject *object = BUFFER_ITEMS(&heap->pending, LiveObject) + i;
        if (!object->stack) {
            continue;
        }
        uint64_t key = object->stack, position = table_get(&positions, key);
        if (!position) {
            buffer_append(&heap->usages, &(SiteUsage){{.stack = object->stack}, .snapshot = object->snapshot},
                          sizeof(SiteUsage));
            position = BUFFER_COUNT(&heap->usages, SiteUsage);
            heap->usages.failed = heap->usages.failed || !table_put(&positions, key, position);
        }
        if (!heap->usages.failed) {
            SiteUsage *usage = BUFFER_ITEMS(&heap->usages, SiteUsage) + position - 1;
            usage->bytes += object->bytes;
            usage->objects += object->count;
            usage->oldest = MAX(usage->oldest, object->snapshot - MIN(object->allocated, object->snapshot));
        }
    }
    table_free(&positions);
    return !heap->usages.failed;
}

bool heap_end_snapshot(ProcessHeap *heap, HeapSnapshot snapshot) {
    drop_pending_unless_at(heap, snapshot.time);
    bool is_complete = BUFFER_COUNT(&heap->pending, LiveObject) == snapshot.objects;
    if (is_complete && !table_get(&heap->known_times, snapshot.time) && add_usages(heap)) {
        buffer_append(&heap->times, &snapshot.time, sizeof snapshot.time);
        heap->times.failed |= !table_put(&heap->known_times, snapshot.time, true);
        if (snapshot.time > heap->latest.time) {
            Buffer earlier = heap->latest_objects;
            heap->latest_objects = heap->pending;
            heap->pending = earlier;
            heap->latest = snapshot;
        }
    }
    buffer_clear(&heap->pending);
    return !heap->times.failed && !heap->usages.failed;
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int by_site_and_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const SiteUsage *a = left, *b = right;
    int order = compare(allocation_site_key(a->site), allocation_site_key(b->site));
    order = order ? order : compare(a->snapshot, b->snapshot);
    return order ? order : compare(b->bytes, a->bytes);
}

static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    return compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The largest of each comes first, and gives the callee. */
static void add_up_usages(Buffer *buffer) {
    SiteUsage *usages = BUFFER_ITEMS(buffer, SiteUsage);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(buffer, SiteUsage); i++) {
        SiteUsage *last = kept ? &usages[kept - 1] : NULL;
        if (last && last->snapshot == usages[i].snapshot &&
            allocation_site_key(last->site) == allocation_site_key(usages[i].site)) {
            last->bytes += usages[i].bytes;
            last->objects += usages[i].objects;
            last->oldest = MAX(last->oldest, usages[i].oldest);
        } else {
            usages[kept++] = usages[i];
        }
    }
    buffer->size = kept * sizeof *usages;
}

void heaps_sort(Heaps *heaps) {
    for (size_t i = 0; i < heaps_count(heaps); i++) {
        buffer_sort(&heaps_at(heaps, i)->times, sizeof(uint64_t), by_time, NULL);
        buffer_sort(&heaps_at(heaps, i)->usages, sizeof(SiteUsage), by_site_and_time, NULL);
        add_up_usages(&heaps_at(heaps, i)->usages);
    }
}

HeapSnapshot heaps_latest(const Heaps *heaps, SeriesKey series) {
    HeapSnapshot sum = {.series = series};
    for (size_t i = 0; i < heaps_count(heaps); i++) {
        const HeapSnapshot *latest = &heaps_at(heaps, i)->latest;
        if (series_key_equals(latest->series, series)) {
            const Buffer *objects = &heaps_at(heaps, i)->latest_objects;
            for (size_t k = 0; k < BUFFER_COUNT(objects, LiveObject); k++) {
                sum.objects += BUFFER_ITEMS(objects, LiveObject)[k].count;
            }
            sum.time = MAX(sum.time, latest->time);
            sum.heap_used += latest->heap_used;
        }
    }
    return sum;
}

void heaps_free(Heaps *heaps) {
    for (size_t i = 0; i < heaps_count(heaps); i++) {
        ProcessHeap *heap = heaps_at(heaps, i);
        buffer_free(&heap->pending);
        buffer_free(&heap->latest_objects);
        buffer_free(&heap->times);
        table_free(&heap->known_times);
        buffer_free(&heap->usages);
    }
    buffer_free(&heaps->processes);
    table_free(&heaps->positions);
}
