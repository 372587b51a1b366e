#include "profile/heaps.h"

#include <math.h>

#include "base/min_max.h"

/* One site in one census. */
typedef struct {
    uint32_t class, app_method;
    uint64_t census;
    uint64_t bytes, objects, oldest;
} SiteUsage;

typedef struct {
    Buffer pending, latest; /* LiveObject */
    HeapSnapshot census;    /* the latest */
    Buffer times;           /* of the censuses */
    Buffer holdings;        /* of all of them */
} ProcessHeap;

static ProcessHeap *heap_of(Profile *profile, uint64_t process) {
    uint64_t number = table_get(&profile->heap_of_process, process);
    if (!number && buffer_extend(&profile->heaps, sizeof(ProcessHeap)) &&
        table_put(&profile->heap_of_process, process, BUFFER_COUNT(&profile->heaps, ProcessHeap))) {
        number = BUFFER_COUNT(&profile->heaps, ProcessHeap);
    }
    profile->failed |= !number;
    return number ? BUFFER_ITEMS(&profile->heaps, ProcessHeap) + number - 1 : NULL;
}

void heaps_add(Profile *profile, uint64_t process, LiveObject object) {
    ProcessHeap *heap = heap_of(profile, process);
    if (heap) {
        if (heap->pending.size && BUFFER_ITEMS(&heap->pending, LiveObject)->census != object.census) {
            buffer_clear(&heap->pending); /* that census was cut short */
        }
        buffer_append(&heap->pending, &object, sizeof object);
        profile->failed |= heap->pending.failed;
    }
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static uint64_t site_of(const SiteUsage *holding) {
    return (uint64_t)holding->class << 32 | holding->app_method;
}

static int by_site_and_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const SiteUsage *a = left, *b = right;
    return site_of(a) != site_of(b) ? compare(site_of(a), site_of(b)) : compare(a->census, b->census);
}

static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    return compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_holdings(Profile *profile, ProcessHeap *heap) {
    Table positions = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&heap->pending, LiveObject) && !profile->failed; i++) {
        const LiveObject *object = BUFFER_ITEMS(&heap->pending, LiveObject) + i;
        uint32_t stack = object->bucket.stack;
        if (!stack) {
            continue;
        }
        SiteUsage fresh = {profile_site(profile, numbers_in(&profile->stacks, stack).items[0])->name,
                           profile_site(profile, profile_app_site(profile, stack))->name,
                           .census = object->census};
        uint64_t position = table_get(&positions, site_of(&fresh));
        if (!position) {
            buffer_append(&heap->holdings, &fresh, sizeof fresh);
            position = BUFFER_COUNT(&heap->holdings, SiteUsage);
            profile->failed |= heap->holdings.failed || !table_put(&positions, site_of(&fresh), position);
        }
        if (!profile->failed) {
            SiteUsage *holding = BUFFER_ITEMS(&heap->holdings, SiteUsage) + position - 1;
            holding->bytes += object->bytes;
            holding->objects++;
            holding->oldest = MAX(holding->oldest, object->census - MIN(object->allocated, object->census));
        }
    }
    table_free(&positions);
}

void heaps_end_snapshot(Profile *profile, uint64_t process, HeapSnapshot census) {
    uint64_t time = census.time;
    ProcessHeap *heap = heap_of(profile, process);
    if (!heap) {
        return;
    }
    if (heap->pending.size && BUFFER_ITEMS(&heap->pending, LiveObject)->census != time) {
        buffer_clear(&heap->pending);
    }
    if (BUFFER_COUNT(&heap->pending, LiveObject) == census.objects) {
        add_holdings(profile, heap);
        buffer_append(&heap->times, &time, sizeof time);
        profile->failed |= heap->times.failed;
        if (time > heap->census.time) {
            Buffer earlier = heap->latest;
            heap->latest = heap->pending;
            heap->pending = earlier;
            heap->census = census;
        }
    }
    buffer_clear(&heap->pending);
}

/* Garbage that has been promoted piles up until the next full collection, so only the troughs tell. A site
 * grows if they rise through each quarter of the censuses, and by more than the chance of sampling. `course`
 * has what the site holds in each census. */
static bool find_gain(const SiteUsage *course, size_t count, GrowingSite *growth) {
    SiteUsage troughs[GROWTH_PARTS];
    for (size_t part = 0; part < GROWTH_PARTS; part++) {
        troughs[part] = course[part * count / GROWTH_PARTS];
        for (size_t i = part * count / GROWTH_PARTS; i < (part + 1) * count / GROWTH_PARTS; i++) {
            troughs[part] = course[i].bytes < troughs[part].bytes ? course[i] : troughs[part];
        }
        if (part > 0 && troughs[part].bytes <= troughs[part - 1].bytes) {
            return false;
        }
    }
    const SiteUsage *first = troughs, *last = troughs + GROWTH_PARTS - 1;
    double object = (double)last->bytes / (double)last->objects;
    growth->gain = last->bytes - first->bytes;
    growth->period = last->census - first->census;
    return growth->period &&
           (double)growth->gain > 3 * sqrt(object * ((double)first->bytes + (double)last->bytes));
}

static void judge_site(Profile *profile, const ProcessHeap *heap, const SiteUsage *holdings,
                       const SiteUsage *end) {
    size_t count = BUFFER_COUNT(&heap->times, uint64_t);
    Buffer memory = {0};
    SiteUsage *course = buffer_extend(&memory, count * sizeof *course);
    GrowingSite growth = {holdings->class, holdings->app_method, .gain = 0};
    for (size_t i = 0; course && i < count; i++) {
        uint64_t time = BUFFER_ITEMS(&heap->times, uint64_t)[i];
        while (holdings < end && holdings->census < time) {
            holdings++;
        }
        course[i] = holdings < end && holdings->census == time ? *holdings : (SiteUsage){.census = time};
    }
    if (course && find_gain(course, count, &growth)) {
        growth.bytes = course[count - 1].bytes;
        growth.objects = course[count - 1].objects;
        growth.oldest = course[count - 1].oldest;
        double range = (double)(course[count - 1].census - course->census);
        for (size_t point = 0, i = 0; point < GROWTH_POINTS; point++) {
            while (i + 1 < count && (double)(course[i + 1].census - course->census) <=
                                        range * ((double)point / (GROWTH_POINTS - 1))) {
                i++;
            }
            growth.course[point] = course[i].bytes;
        }
        buffer_append(&profile->growths, &growth, sizeof growth);
    }
    profile->failed |= !course || profile->growths.failed;
    buffer_free(&memory);
}

static void find_growths(Profile *profile, ProcessHeap *heap) {
    buffer_sort(&heap->times, sizeof(uint64_t), by_time, NULL);
    buffer_sort(&heap->holdings, sizeof(SiteUsage), by_site_and_time, NULL);
    const SiteUsage *holdings = BUFFER_ITEMS(&heap->holdings, SiteUsage);
    size_t count =
        BUFFER_COUNT(&heap->times, uint64_t) < GROWTH_PARTS ? 0 : BUFFER_COUNT(&heap->holdings, SiteUsage);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && site_of(&holdings[end]) == site_of(&holdings[first]);) {
            end++;
        }
        bool is_mostly_there = 2 * (end - first) >= BUFFER_COUNT(&heap->times, uint64_t);
        if (is_mostly_there && holdings[end - 1].census == heap->census.time) {
            judge_site(profile, heap, holdings + first, holdings + end);
        }
    }
}

static int fastest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const GrowingSite *a = left, *b = right;
    double difference = (double)b->gain / (double)b->period - (double)a->gain / (double)a->period;
    return (difference > 0) - (difference < 0);
}

void heaps_finish(Profile *profile) {
    TimeRange range = profile_time_range(profile);
    for (size_t number = 0; number < BUFFER_COUNT(&profile->heaps, ProcessHeap) && !profile->failed; number++) {
        ProcessHeap *heap = BUFFER_ITEMS(&profile->heaps, ProcessHeap) + number;
        Series *series = heap->latest.size ? profile_add_series(profile, heap->census.series) : NULL;
        for (size_t i = 0; series && i < BUFFER_COUNT(&heap->latest, LiveObject); i++) {
            const LiveObject *object = BUFFER_ITEMS(&heap->latest, LiveObject) + i;
            series->events++;
            if (object->bucket.stack) { /* the timeline shows when they were allocated */
                profile_add_sample(profile, series, object->bucket,
                                   MIN(MAX(object->allocated, range.start), range.end),
                                   (Weight){1, object->bytes});
            }
        }
        find_growths(profile, heap);
    }
    buffer_sort(&profile->growths, sizeof(GrowingSite), fastest_first, NULL);
}

size_t heaps_count_snapshots(const Profile *profile) {
    size_t most = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&profile->heaps, ProcessHeap); i++) {
        most = MAX(most, BUFFER_COUNT(&BUFFER_ITEMS(&profile->heaps, ProcessHeap)[i].times, uint64_t));
    }
    return most;
}

HeapSnapshot heaps_latest(const Profile *profile, const Series *series) {
    HeapSnapshot sum = {series->key, .time = 0};
    for (size_t i = 0; i < BUFFER_COUNT(&profile->heaps, ProcessHeap); i++) {
        const HeapSnapshot *census = &BUFFER_ITEMS(&profile->heaps, ProcessHeap)[i].census;
        sum.objects += series_key_equals(census->series, series->key) ? census->objects : 0;
        sum.heap_used += series_key_equals(census->series, series->key) ? census->heap_used : 0;
    }
    return sum;
}

void heaps_free(Profile *profile) {
    for (size_t i = 0; i < BUFFER_COUNT(&profile->heaps, ProcessHeap); i++) {
        ProcessHeap *heap = BUFFER_ITEMS(&profile->heaps, ProcessHeap) + i;
        buffer_free(&heap->pending);
        buffer_free(&heap->latest);
        buffer_free(&heap->times);
        buffer_free(&heap->holdings);
    }
    buffer_free(&profile->heaps);
    table_free(&profile->heap_of_process);
}
