#include "analysis/leaks.h"

#include <math.h>

#include "base/min_max.h"

/* With fewer sampled objects, a site would have to hold most of them for its growth to show. */
enum { ENOUGH_OBJECTS = 32 };

/* Promoted garbage piles up until the next full collection, so only the minima mean anything. A site grows if
 * its minimum rises in each period, and in all by more than sampling noise. `usages` has one for each snapshot.
 */
static bool find_gain(const SiteUsage *usages, size_t count, GrowingSite *growth) {
    SiteUsage minima[LEAK_PERIODS];
    for (size_t period = 0; period < LEAK_PERIODS; period++) {
        minima[period] = usages[period * count / LEAK_PERIODS];
        for (size_t i = period * count / LEAK_PERIODS; i < (period + 1) * count / LEAK_PERIODS; i++) {
            minima[period] = usages[i].bytes < minima[period].bytes ? usages[i] : minima[period];
        }
        if (period > 0 && minima[period].bytes <= minima[period - 1].bytes) {
            return false;
        }
    }
    const SiteUsage *first = minima, *last = minima + LEAK_PERIODS - 1;
    double sample_bytes = (double)last->bytes / (double)last->objects;
    growth->gain = last->bytes - first->bytes;
    growth->period = last->snapshot - first->snapshot;
    return growth->period &&
           (double)growth->gain > 3 * sqrt(sample_bytes * ((double)first->bytes + (double)last->bytes));
}

static void fill_chart(const SiteUsage *usages, size_t count, GrowingSite *growth) {
    double length = (double)(usages[count - 1].snapshot - usages->snapshot);
    for (size_t point = 0, i = 0; point < LEAK_CHART_POINTS; point++) {
        while (i + 1 < count && (double)(usages[i + 1].snapshot - usages->snapshot) <=
                                    length * ((double)point / (LEAK_CHART_POINTS - 1))) {
            i++;
        }
        growth->chart[point] = usages[i].bytes;
    }
}

/* The usages from `next` to `end` are one site's, in the snapshots that have it. */
static void test_site(const ProcessHeap *heap, const SiteUsage *next, const SiteUsage *end, Buffer *sites) {
    size_t count = BUFFER_COUNT(&heap->times, uint64_t);
    Buffer memory = {0};
    SiteUsage *usages = buffer_extend(&memory, count * sizeof *usages);
    GrowingSite growth = {.site = end[-1].site};
    for (size_t i = 0; usages && i < count; i++) {
        uint64_t time = BUFFER_ITEMS(&heap->times, uint64_t)[i];
        while (next < end && next->snapshot < time) {
            next++;
        }
        usages[i] = next < end && next->snapshot == time ? *next : (SiteUsage){.snapshot = time};
    }
    if (usages && find_gain(usages, count, &growth)) {
        growth.bytes = usages[count - 1].bytes;
        growth.objects = usages[count - 1].objects;
        growth.oldest = usages[count - 1].oldest;
        fill_chart(usages, count, &growth);
        buffer_append(sites, &growth, sizeof growth);
    }
    sites->failed |= !usages;
    buffer_free(&memory);
}

static void test_sites(const ProcessHeap *heap, Buffer *sites) {
    const SiteUsage *usages = BUFFER_ITEMS(&heap->usages, SiteUsage);
    size_t snapshots = BUFFER_COUNT(&heap->times, uint64_t);
    size_t count = snapshots < LEAK_PERIODS ? 0 : BUFFER_COUNT(&heap->usages, SiteUsage);
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t key = allocation_site_key(usages[first].site);
        for (end = first; end < count && allocation_site_key(usages[end].site) == key;) {
            end++;
        }
        bool is_in_most_snapshots = 2 * (end - first) >= snapshots;
        if (is_in_most_snapshots && usages[end - 1].snapshot == heap->latest.time) {
            test_site(heap, usages + first, usages + end, sites);
        }
    }
}

static int fastest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const GrowingSite *a = left, *b = right;
    double difference = (double)b->gain / (double)b->period - (double)a->gain / (double)a->period;
    return (difference > 0) - (difference < 0);
}

Leaks leaks_find(const Profile *profile, const Series *series) {
    HeapSnapshot latest = heaps_latest(&profile->heaps, series->key);
    Leaks leaks = {.has_enough_objects = latest.objects >= ENOUGH_OBJECTS, .heap_used = latest.heap_used};
    for (size_t i = 0; i < heaps_count(&profile->heaps); i++) {
        const ProcessHeap *heap = heaps_at(&profile->heaps, i);
        if (series_key_equals(heap->latest.series, series->key)) {
            leaks.snapshots = MAX(leaks.snapshots, BUFFER_COUNT(&heap->times, uint64_t));
            test_sites(heap, &leaks.sites);
        }
    }
    buffer_sort(&leaks.sites, sizeof(GrowingSite), fastest_first, NULL);
    return leaks;
}

uint64_t growing_site_bytes_a_minute(const GrowingSite *site) {
    double gain = (double)site->gain * 60 * SECOND / (double)site->period;
    return gain < 0x1p62 ? (uint64_t)gain : UINT64_C(1) << 62;
}
