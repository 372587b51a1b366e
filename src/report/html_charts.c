/* Writes what the page draws over time besides samples: readings of CPU and memory, and the JVM's pauses. */
#include "base/min_max.h"
#include "report/html_page.h"

enum { MOST_POINTS = 4000, MOST_PAUSES = 100000 };

typedef struct {
    const char *key, *event, *field;
    const char *added_field; /* or NULL */
    double unit;
    bool keeps_peaks; /* where points are joined; else their mean is kept */
} Gauge;

/* Where rows have the same key, the page takes the one with the most points. */
static const Gauge gauges[] = {
    {"process", "jdk.CPULoad", "jvmUser", "jvmSystem", .unit = 1e-4},
    {"machine", "jdk.CPULoad", "machineTotal", .unit = 1e-4},
    {"heap", "jdk.GCHeapMemoryUsage", "used", .unit = 1024, .keeps_peaks = true},
    {"heap", "jdk.GCHeapSummary", "heapUsed", .unit = 1024, .keeps_peaks = true},
    {"committed", "jdk.GCHeapMemoryUsage", "committed", .unit = 1024, .keeps_peaks = true},
    {"resident", "jdk.ResidentSetSize", "size", .unit = 1024, .keeps_peaks = true},
};

static void find_points(Page *page, const char *event, const char *field, Buffer *points) {
    const EventTable *table = profile_event_table(page->profile, text_of(event));
    const EventColumn *column = table && field ? profile_event_column(page->profile, table, field) : NULL;
    if (column) {
        event_table_points(table, column, points);
    }
    page->out->text.failed |= points->failed;
}

static void write_gauge(Page *page, const Gauge *gauge) {
    Buffer points = {0}, added = {0};
    find_points(page, gauge->event, gauge->field, &points);
    find_points(page, gauge->event, gauge->added_field, &added);
    size_t count = BUFFER_COUNT(&points, EventPoint), joined = count / MOST_POINTS + 1;
    json_begin_object(page->json, NULL);
    json_string(page->json, "key", gauge->key);
    json_double(page->json, "unit", gauge->unit, 4);
    page_begin_list(page, "points");
    for (size_t first = 0; first < count; first += joined) {
        size_t end = MIN(first + joined, count);
        double sum = 0, peak = 0;
        for (size_t i = first; i < end; i++) {
            double value = BUFFER_ITEMS(&points, EventPoint)[i].value +
                           (added.size == points.size ? BUFFER_ITEMS(&added, EventPoint)[i].value : 0);
            value = value > 0 ? MIN(value / gauge->unit, 0x1p52) : 0;
            sum += value;
            peak = MAX(peak, value);
        }
        page_pack_signed(page, page_time(page, BUFFER_ITEMS(&points, EventPoint)[end - 1].time, MILLISECOND));
        page_pack(page, (uint64_t)(0.5 + (gauge->keeps_peaks ? peak : sum / (double)(end - first))));
    }
    page_end_list(page);
    json_end_object(page->json);
    buffer_free(&points);
    buffer_free(&added);
}

static uint64_t length_of(const JvmPause *pause) {
    return pause->range.end - pause->range.start;
}

/* The least power of two that no more than MOST_PAUSES reach, or 0 if all fit. */
static uint64_t least_length_shown(const JvmPause *pauses, size_t count) {
    uint64_t least = 0;
    for (size_t reaching = count; reaching > MOST_PAUSES;) {
        least = MAX(least * 2, MICROSECOND);
        reaching = 0;
        for (size_t i = 0; i < count; i++) {
            reaching += length_of(&pauses[i]) >= least;
        }
    }
    return least;
}

/* For each, its start and its length in microseconds, its reason, and how many it stands for. */
static void write_pauses(Page *page) {
    const Buffer *all = &page->profile->pauses.all;
    const JvmPause *pauses = BUFFER_ITEMS(all, JvmPause);
    uint64_t least = least_length_shown(pauses, BUFFER_COUNT(all, JvmPause));
    int64_t previous = 0;
    json_uint(page->json, "leastPause", least);
    page_begin_list(page, "pauses");
    for (size_t i = 0; i < BUFFER_COUNT(all, JvmPause); i++) {
        if (length_of(&pauses[i]) >= least) {
            int64_t start = page_time(page, pauses[i].range.start, MICROSECOND);
            page_pack_signed(page, start - previous);
            page_pack(page, (length_of(&pauses[i]) + MICROSECOND / 2) / MICROSECOND);
            page_pack_string(page, pauses[i].reason);
            page_pack(page, pauses[i].safepoints);
            previous = start;
        }
    }
    page_end_list(page);
}

void page_write_charts(Page *page) {
    json_begin_array(page->json, "gauges");
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        write_gauge(page, &gauges[i]);
    }
    json_end_array(page->json);
    write_pauses(page);
}
