/* Writes each series' samples into the page. viewer/samples.js describes the lists. */
#include <math.h>

#include "analysis/choice.h"
#include "base/min_max.h"
#include "report/html_page.h"

enum { CODE_NEW_THREAD, CODE_NEW_KEY, CODE_FIRST_KEY };

/* How often in one series a run may be cut where its thread enters or leaves a request. */
enum { MOST_CUTS = 500000 };

typedef struct {
    uint32_t stack, context;
    SampledState state;
} SampleKey;

typedef struct {
    SampleKey key;
    uint32_t thread;
    TimeRange range;
    Weight weight;
} PageSample;

typedef struct {
    Page *page;
    uint64_t each; /* what every sample weighs, or 0 */
    Interner keys;
    Buffer first_keys; /* uint32_t for each stack */
    uint64_t count, cuts;
    double count_remainder; /* that rounding has left of the scaled counts so far */
    /* Of the sample before. */
    uint32_t thread;
    int64_t start;
    uint64_t total;
} SampleList;

static SampleList begin_samples(Page *page, const char *key, uint64_t each) {
    json_begin_object(page->json, key);
    json_uint(page->json, "each", each);
    page_begin_list(page, "packed");
    return (SampleList){page, each, .start = INT64_MAX};
}

static void end_samples(SampleList *list) {
    page_end_list(list->page);
    json_uint(list->page->json, "count", list->count);
    json_end_object(list->page->json);
    interner_free(&list->keys);
    buffer_free(&list->first_keys);
}

static void pack_key(SampleList *list, SampleKey key) {
    Page *page = list->page;
    uint32_t known = interner_count(&list->keys),
             number = interner_add_by_index(&list->keys, &list->first_keys, key.stack, &key, sizeof key);
    page->out->text.failed |= !number;
    page_pack(page, number > known ? CODE_NEW_KEY : CODE_FIRST_KEY + number - 1);
    if (number > known) {
        page_pack_stack(page, key.stack);
        page_pack(page, key.context);
        page_pack(page, key.state);
    }
}

static void pack_sample(SampleList *list, PageSample sample) {
    Page *page = list->page;
    int64_t start = page_time(page, sample.range.start, MILLISECOND);
    uint64_t length = (uint64_t)(page_time(page, sample.range.end, MILLISECOND) - start);
    if (sample.thread != list->thread || start < list->start) {
        page_pack(page, CODE_NEW_THREAD);
        page_pack_thread(page, sample.thread);
        page_pack_signed(page, start);
        list->start = start;
    }
    pack_key(list, sample.key);
    bool is_plain = sample.weight.count == 1 && !length;
    page_pack(page, (uint64_t)(start - list->start) * 2 + !is_plain);
    if (!is_plain) {
        page_pack(page, sample.weight.count);
        page_pack(page, length);
    }
    if (!list->each) {
        page_pack(page, sample.weight.total == list->total ? 0 : sample.weight.total + 1);
    }
    list->thread = sample.thread;
    list->start = start;
    list->total = sample.weight.total;
    list->count++;
}

/* Moves `until` to the last time at which it is sure to be the same. */
static uint32_t context_at(Page *page, uint64_t thread, uint64_t time, uint64_t *until) {
    RequestsAround around = request_index_find(&page->requests, thread, time);
    uint32_t context =
        around.count ? interner_add(&page->contexts, around.tags, around.count * sizeof *around.tags) : 0;
    page->out->text.failed |= around.count && !context;
    *until = around.until;
    return context;
}

/* Of a run's sample. */
static uint64_t time_in_run(const LoggedSample *run, uint64_t position) {
    return run->start + (position ? (uint64_t)((double)run->length * (double)position / (run->count - 1)) : 0);
}

/* How many of a run's samples are no later than the time, which is not before its start. */
static uint64_t samples_up_to(const LoggedSample *run, uint64_t time) {
    double elapsed = (double)(time - run->start);
    return elapsed >= run->length ? run->count : 1 + (uint64_t)(elapsed / run->length * (run->count - 1));
}

static Weight scaled(SampleList *list, Weight weight, double scale) {
    if (scale == 1) {
        return weight;
    }
    double count = MIN((double)weight.count * scale + list->count_remainder, 0x1p52);
    list->count_remainder = count - floor(count);
    return (Weight){(uint64_t)count, (uint64_t)MIN(round((double)weight.total * scale), 0x1p62)};
}

/* Its samples from `first` up to `end`, or all of a wait or a call. */
static void pack_piece(SampleList *list, const LoggedSample *logged, SampleKey key, uint64_t first,
                       uint64_t end) {
    Page *page = list->page;
    double scale = sample_log_scale(&page->profile->log, logged);
    TimeRange range = {logged->start, logged->start + (uint64_t)logged->length};
    Weight weight = {end - first, logged->total};
    if (weight.count < logged->count) {
        range = (TimeRange){time_in_run(logged, first), time_in_run(logged, end - 1)};
        weight.total = (uint64_t)((__uint128_t)logged->total * end / logged->count -
                                  (__uint128_t)logged->total * first / logged->count);
    }
    if (!logged->is_interval) {
        range.start = MIN(MAX(range.start, page->range.start), page->range.end);
        range.end = MIN(MAX(range.end, range.start), page->range.end);
    }
    pack_sample(list, (PageSample){key, logged->thread, range, scaled(list, weight, scale)});
}

/* A wait or a call belongs to the requests that it began in. An idle thread is in none, though a run of its
 * samples can span short ones. */
static void pack_logged(SampleList *list, const LoggedSample *logged) {
    Page *page = list->page;
    SampleKey key = {logged->stack, 0,
                     thread_state_of(&page->states, logged->stack, (LoggedState)logged->state)};
    uint64_t until = UINT64_MAX, first = 0;
    key.context = key.state == THREAD_IDLE ? 0 : context_at(page, logged->identity, logged->start, &until);
    for (uint64_t next = 0; !logged->is_interval && list->cuts < MOST_CUTS &&
                            (next = MAX(samples_up_to(logged, until), next + 1)) < logged->count;) {
        uint32_t context = context_at(page, logged->identity, time_in_run(logged, next), &until);
        list->cuts++;
        if (context != key.context) {
            pack_piece(list, logged, key, first, next);
            key.context = context;
            first = next;
        }
    }
    pack_piece(list, logged, key, first, logged->count);
}

/* Returns whether they add up to the series' sum, as they do unless they were thinned or some have no time. */
static bool write_timed_samples(Page *page, SeriesKey key, Weight sum, bool goes_by_total) {
    const LoggedSampleRange all = sample_log_series(&page->profile->log, key);
    Weight logged = {0};
    double stood_for = 0;
    uint64_t each = sum.count ? sum.total / sum.count : 0;
    for (const LoggedSample *sample = all.next; sample != all.end; sample++) {
        double scale = sample_log_scale(&page->profile->log, sample);
        logged = (Weight){logged.count + sample->count, logged.total + sample->total};
        stood_for += scale;
        each = sample->total == sample->count * each && scale == 1 ? each : 0;
    }
    if (all.next != all.end) {
        json_bool(page->json, "lasts", all.next->is_interval);
        json_double(page->json, "thinning", stood_for / (double)(all.end - all.next), 3);
        SampleList list = begin_samples(page, "timed", goes_by_total ? each : 1);
        for (const LoggedSample *sample = all.next; sample != all.end; sample++) {
            pack_logged(&list, sample);
        }
        end_samples(&list);
    }
    return all.next != all.end && logged.count == sum.count && logged.total == sum.total;
}

static int by_thread(const void *left, const void *right, void *series) {
    const Interner *buckets = &((const Series *)series)->buckets;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint32_t of_a = INTERNED(buckets, Bucket, a)->thread, of_b = INTERNED(buckets, Bucket, b)->thread;
    return of_a != of_b ? (of_a > of_b) - (of_a < of_b) : (a > b) - (a < b);
}

static void write_sums(Page *page, const Series *series) {
    Buffer order = {0};
    for (uint32_t number = 1; number <= interner_count(&series->buckets); number++) {
        buffer_append(&order, &number, sizeof number);
    }
    buffer_sort(&order, sizeof(uint32_t), by_thread, series);
    bool has_totals = series->sum.count && series_goes_by_total(series);
    SampleList list = begin_samples(page, "sums", has_totals ? series_common_weight(series) : 1);
    for (size_t i = 0; i < BUFFER_COUNT(&order, uint32_t); i++) {
        uint32_t number = BUFFER_ITEMS(&order, uint32_t)[i];
        const Bucket *bucket = INTERNED(&series->buckets, Bucket, number);
        pack_sample(&list, (PageSample){{.stack = bucket->stack},
                                        bucket->thread,
                                        {page->range.start, page->range.start},
                                        series_weight(series, number)});
    }
    end_samples(&list);
    page->out->text.failed |= order.failed;
    buffer_free(&order);
}

static void write_one_series(Page *page, const Series *series) {
    JsonWriter *json = page->json;
    json_newline(json, 0);
    json_begin_object(json, NULL);
    json_string(json, "kind", series->kind->name);
    json_string(json, "title", series_title(series));
    json_string(json, "noun", series->kind->noun);
    json_string(json, "source", series->rule->source);
    json_string(json, "unit", series->sum.count ? series_unit(series) : "bytes");
    json_uint(json, "total", series->sum.total);
    if (!write_timed_samples(page, series->key, series->sum, series_goes_by_total(series))) {
        write_sums(page, series);
    }
    if (series->sum.count) {
        notes_write_json(page->profile, series, json);
    }
    json_end_object(json);
}

/* That nothing survived is an answer too. */
static void write_empty_live_heap(Page *page) {
    const Kind *kind = &kind_table[KIND_LIVE];
    if (page->profile->summary.kind_ledgers.of[KIND_LIVE].is_enabled) {
        write_one_series(page, &(Series){.key = {KIND_LIVE, 0}, kind, kind->series});
    }
}

void page_write_series(Page *page, const Series *first, bool with_other_kinds) {
    json_newline(page->json, 0);
    json_begin_array(page->json, "series");
    write_one_series(page, first);
    FOR_EACH_KIND(kind) {
        const Series *series = profile_best_of(page->profile, kind);
        if (!with_other_kinds || kind == first->key.kind) {
            continue;
        }
        if (series && series->sum.count) {
            write_one_series(page, series);
        } else if (!series && kind == KIND_LIVE) {
            write_empty_live_heap(page);
        }
    }
    json_end_array(page->json);
    json_begin_object(page->json, "otherWaits");
    write_timed_samples(page, (SeriesKey){KIND_NONE, 0}, (Weight){0}, true);
    json_end_object(page->json);
}
