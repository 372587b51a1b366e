#include "profile/profile.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/min_max.h"

/* Slots of time start at 4 ms, and double in length whenever the samples would need more than MOST_SLOTS. */
enum { FINEST_SHIFT = 22, MOST_SLOTS = 600 };
enum { TESTED = 1, INCLUDED = 2, EXCLUDED = 4 };

bool profile_init(Profile *profile, const Options *options, Detail detail, Error *error) {
    *profile =
        (Profile){.options = options, .detail = detail, .slot_shift = FINEST_SHIFT, .first_slot = UINT64_MAX};
    profile->window.range.end = UINT64_MAX;
    for (size_t i = 0; i < detail.query_count; i++) {
        buffer_append(&profile->event_tables, &(EventTable){.query = detail.queries[i]}, sizeof(EventTable));
    }
    return (!profile->event_tables.failed || fail(error, "out of memory")) &&
           matcher_init(&profile->include, options->include, error) &&
           matcher_init(&profile->exclude, options->exclude, error);
}

static void series_free(Series *series) {
    interner_free(&series->buckets);
    buffer_free(&series->weights);
    buffer_free(&series->first_buckets);
}

void profile_free(Profile *profile) {
    Summary *summary = &profile->summary;
    Interner *interners[] = {&profile->strings,      &profile->sites,       &profile->threads,
                             &profile->stacks,       &profile->warnings,    &summary->event_names,
                             &summary->versions,     &summary->writers,     &summary->jvms,
                             &summary->main_classes, &profile->span_labels, &profile->ownership.packages};
    Buffer *buffers[] = {&profile->filter_results,   &profile->window.parts,   &summary->event_counts,
                         &summary->chunk_ranges,     &profile->event_tables,   &summary->thread_ledgers,
                         &profile->idleness,         &profile->datadog_epochs, &profile->deadlocked.threads,
                         &profile->ownership.owners, &profile->log.samples,    &profile->ownership.ranks};
    for (size_t i = 0; i < BUFFER_COUNT(&profile->event_tables, EventTable); i++) {
        event_table_free(BUFFER_ITEMS(&profile->event_tables, EventTable) + i);
    }
    for (size_t i = 0; i < COUNT_OF(interners); i++) {
        interner_free(interners[i]);
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffer_free(buffers[i]);
    }
    for (Series *series = profile->series, *next; series; series = next) {
        next = series->next;
        series_free(series);
        memory_free(series, sizeof *series);
    }
    profile->series = NULL;
    requests_free(&profile->requests);
    heaps_free(&profile->heaps);
    memory_facts_free(&profile->memory);
    free_join_free(&profile->free_join);
    pauses_free(&profile->pauses);
    table_free(&profile->deadlocked.positions);
    table_free(&profile->open_waits);
    table_free(&profile->virtual_threads);
    matcher_free(&profile->include);
    matcher_free(&profile->exclude);
}

static uint32_t intern(Profile *profile, Interner *interner, const void *value, size_t size) {
    uint32_t number = interner_add(interner, value, size);
    profile->failed |= number == 0;
    return number;
}

uint32_t profile_add_string(Profile *profile, Text text) {
    return intern(profile, &profile->strings, text.data, text.size);
}

uint32_t profile_add_site(Profile *profile, Site site) {
    site.line = profile->detail.lines ? site.line : 0;
    return intern(profile, &profile->sites, &site, sizeof site);
}

uint32_t profile_add_label(Profile *profile, Text text) {
    return profile_add_site(profile,
                            (Site){.name = profile_add_string(profile, text), .type = FRAME_TYPE_LABEL});
}

uint32_t profile_add_thread(Profile *profile, Text name, uint64_t os_id, uint64_t identity) {
    ProfileThread thread = {os_id, identity, .name = profile_add_string(profile, name)};
    return intern(profile, &profile->threads, &thread, sizeof thread);
}

uint32_t profile_add_thread_in_span(Profile *profile, uint32_t number, uint32_t span) {
    ProfileThread thread = profile_thread(profile, profile->detail.threads ? number : 0);
    thread.span = span;
    return span ? intern(profile, &profile->threads, &thread, sizeof thread) : number;
}

uint32_t profile_add_virtual_thread(Profile *profile, Text name, uint64_t identity) {
    enum { MOST_BY_NAME = 1000, MOST_BY_PATTERN = 2000 };
    Table *known = &profile->virtual_threads;
    if (table_get(known, identity) || known->count < MOST_BY_NAME) {
        profile->failed |= !table_put(known, identity, 1);
        return profile_add_thread(profile, name, 0, identity);
    }
    Buffer pattern = {0};
    for (size_t i = 0; i < name.size; i++) {
        bool is_digit = name.data[i] >= '0' && name.data[i] <= '9';
        if (!is_digit || !text_ends_with(buffer_text(&pattern), "*")) {
            buffer_append_byte(&pattern, is_digit ? '*' : (uint8_t)name.data[i]);
        }
    }
    uint64_t hash = hash_bytes(buffer_text(&pattern).data, pattern.size);
    bool has_room = table_get(known, hash) || known->count < MOST_BY_PATTERN;
    profile->failed |= pattern.failed || (has_room && !table_put(known, hash, 1));
    uint32_t group =
        profile_add_thread(profile, has_room ? buffer_text(&pattern) : text_of("other virtual threads"), 0, 0);
    buffer_free(&pattern);
    return group;
}

Text profile_describe_thread(const Profile *profile, uint32_t number, Buffer *scratch) {
    ProfileThread thread = profile_thread(profile, number);
    Text name = profile_string(profile, thread.name);
    scratch->size = 0;
    buffer_append_text(scratch, name.size ? name : text_of("unknown thread"));
    if (thread.os_id) {
        buffer_printf(scratch, " tid=%" PRIu64, thread.os_id);
    }
    return buffer_text(scratch);
}

static unsigned filter_result(Profile *profile, uint32_t name) {
    Buffer *filter_results = &profile->filter_results;
    if (name >= filter_results->size && !buffer_extend(filter_results, name + 1 - filter_results->size)) {
        profile->failed = true;
        return EXCLUDED;
    }
    if (!filter_results->data[name]) {
        Text text = profile_string(profile, name);
        filter_results->data[name] = TESTED | (matcher_matches(&profile->include, text) ? INCLUDED : 0) |
                                     (matcher_matches(&profile->exclude, text) ? EXCLUDED : 0);
    }
    return filter_results->data[name];
}

static bool has_filters(const Profile *profile) {
    return *profile->options->include || *profile->options->exclude;
}

static uint32_t add_stack(Profile *profile, Text sites) {
    unsigned result = *profile->options->include ? 0 : INCLUDED;
    for (size_t at = 0; has_filters(profile) && !profile->failed && at < sites.size; at += sizeof(uint32_t)) {
        result |= filter_result(
            profile, profile_site(profile, *(const uint32_t *)(const void *)(sites.data + at))->name);
    }
    bool kept = !profile->failed && (result & (INCLUDED | EXCLUDED)) == INCLUDED;
    return kept ? intern(profile, &profile->stacks, sites.data, sites.size) : 0;
}

uint32_t profile_add_stack(Profile *profile, const Buffer *sites) {
    profile->failed |= sites->failed;
    return add_stack(profile, buffer_text(sites));
}

void profile_add_stacks(Profile *profile, const TextList *stacks, uint32_t *numbers) {
    bool adds_all = !has_filters(profile) && !profile->failed;
    if (adds_all) {
        interner_add_all(&profile->stacks, stacks, numbers);
    }
    for (size_t i = 0; i < text_list_count(stacks); i++) {
        numbers[i] = adds_all ? numbers[i] : add_stack(profile, text_list_at(stacks, i));
        profile->failed |= adds_all && !numbers[i];
    }
}

const Series *profile_series(const Profile *profile, SeriesKey key) {
    static const Series absent;
    FOR_EACH_SERIES(series, profile) {
        if (series_key_equals(series->key, key)) {
            return series;
        }
    }
    return &absent;
}

/* Lists follow the table, so that they do not depend on which event came first. */
static bool is_listed_before(SeriesKey a, SeriesKey b) {
    return a.kind != b.kind ? a.kind < b.kind : a.rank < b.rank;
}

Series *profile_add_series(Profile *profile, SeriesKey key) {
    Series **link = &profile->series;
    while (*link && is_listed_before((*link)->key, key)) {
        link = &(*link)->next;
    }
    if (*link && series_key_equals((*link)->key, key)) {
        return *link;
    }
    Series *series = memory_allocate(sizeof *series);
    if (series) {
        const Kind *kind = &kind_table[key.kind];
        *series = (Series){*link, key, kind, .rule = &kind->series[key.rank]};
        *link = series;
    }
    profile->failed |= !series;
    return series;
}

static void add_to_bucket(Profile *profile, Series *series, Bucket bucket, Weight weight) {
    uint32_t number =
        interner_add_by_index(&series->buckets, &series->first_buckets, bucket.stack, &bucket, sizeof bucket);
    profile->failed |= !number;
    if (number > BUFFER_COUNT(&series->weights, Weight) && !buffer_extend(&series->weights, sizeof weight)) {
        profile->failed = true;
    } else if (number) {
        Weight *sum = BUFFER_ITEMS(&series->weights, Weight) + number - 1;
        sum->count += weight.count;
        sum->total += weight.total;
    }
}

static void widen_slots(Profile *profile, unsigned shift) {
    for (Series *series = profile->series; series && !profile->failed; series = series->next) {
        Series fine = *series;
        series->buckets = (Interner){0};
        series->weights = series->first_buckets = (Buffer){0};
        for (uint32_t number = 1; number <= interner_count(&fine.buckets); number++) {
            Bucket bucket = *INTERNED(&fine.buckets, Bucket, number);
            bucket.slot >>= shift;
            add_to_bucket(profile, series, bucket, series_weight(&fine, number));
        }
        series_free(&fine);
    }
    profile->slot_shift += shift;
    profile->first_slot >>= shift;
    profile->last_slot >>= shift;
}

/* The width depends only on the first and last times, and not on the order in which they came. */
static void cover_time(Profile *profile, uint64_t time) {
    profile->first_slot = MIN(profile->first_slot, time >> profile->slot_shift);
    profile->last_slot = MAX(profile->last_slot, time >> profile->slot_shift);
    unsigned shift = 0;
    while ((profile->last_slot >> shift) - (profile->first_slot >> shift) >= MOST_SLOTS) {
        shift++;
    }
    if (shift) {
        widen_slots(profile, shift);
    }
}

/* Leaves out of a bucket what the profile does not keep apart. */
static Bucket bucket_at(Profile *profile, const Series *series, Bucket bucket, uint64_t time) {
    bool has_span = profile->detail.spans && profile_thread(profile, bucket.thread).span;
    bucket.thread = profile->detail.threads || series->kind->derived_from || has_span ? bucket.thread : 0;
    bucket.slot = 0;
    if (profile->detail.times && time) {
        cover_time(profile, time);
        bucket.slot = time >> profile->slot_shift;
    }
    return bucket;
}

bool profile_add_to_sums(Profile *profile, Series *series, Bucket bucket, uint64_t time, Weight weight) {
    uint64_t room = INT64_MAX - MAX(series->sum.count, series->sum.total);
    if (MAX(weight.count, weight.total) > room) {
        warn(&profile->warnings, "some weights are too large to add up, and are left out");
        return false;
    }
    series->sum.count += weight.count;
    series->sum.total += weight.total;
    add_to_bucket(profile, series, bucket_at(profile, series, bucket, time), weight);
    return true;
}

void profile_add_to_log(Profile *profile, LoggedSample sample) {
    if (profile->detail.log && sample.start && sample.stack) {
        sample_log_add(&profile->log, sample);
        profile->failed |= profile->log.samples.failed;
    }
}

void profile_add_sample(Profile *profile, Series *series, Bucket bucket, uint64_t time, Weight weight) {
    if (profile_add_to_sums(profile, series, bucket, time, weight)) {
        LoggedSample sample = logged_sample_of(series->key, weight);
        sample.start = time;
        sample.identity = profile_thread(profile, bucket.thread).identity;
        sample.stack = bucket.stack;
        sample.thread = bucket.thread;
        profile_add_to_log(profile, sample);
    }
}

EventTable *profile_event_table(const Profile *profile, Text type) {
    for (size_t i = 0; i < BUFFER_COUNT(&profile->event_tables, EventTable); i++) {
        EventTable *table = BUFFER_ITEMS(&profile->event_tables, EventTable) + i;
        if (text_is(type, table->query.type)) {
            return table;
        }
    }
    return NULL;
}

const EventColumn *profile_event_column(const Profile *profile, const EventTable *table, const char *field) {
    for (size_t i = 0; i < event_table_count_columns(table); i++) {
        if (text_is(profile_string(profile, event_table_column(table, i)->field.name), field)) {
            return event_table_column(table, i);
        }
    }
    return NULL;
}

void profile_add_event_count(Profile *profile, Text type, uint64_t count) {
    Buffer *counts = &profile->summary.event_counts;
    uint32_t number = intern(profile, &profile->summary.event_names, type.data, type.size);
    if (number && (number <= BUFFER_COUNT(counts, uint64_t) || buffer_extend(counts, sizeof(uint64_t)))) {
        BUFFER_ITEMS(counts, uint64_t)[number - 1] += count;
    }
    profile->failed |= counts->failed;
}

CpuLedger *profile_thread_ledger(Profile *profile, uint32_t thread) {
    Buffer *ledgers = &profile->summary.thread_ledgers;
    size_t needed = ((size_t)thread + 1) * sizeof(CpuLedger);
    bool has_room = needed <= ledgers->size || buffer_extend(ledgers, needed - ledgers->size);
    profile->failed |= !has_room;
    return has_room ? BUFFER_ITEMS(ledgers, CpuLedger) + thread : NULL;
}

static TimeRange clipped(const Profile *profile, size_t index) {
    TimeRange range = BUFFER_ITEMS(&profile->summary.chunk_ranges, TimeRange)[index];
    return (TimeRange){MAX(range.start, profile->window.range.start),
                       MIN(range.end, profile->window.range.end)};
}

TimeRange profile_time_range(const Profile *profile) {
    TimeRange whole = {0, 0};
    for (size_t i = 0; i < BUFFER_COUNT(&profile->summary.chunk_ranges, TimeRange); i++) {
        TimeRange range = clipped(profile, i);
        if (range.start <= range.end) {
            whole = (TimeRange){whole.end ? whole.start : range.start, MAX(whole.end, range.end)};
        }
    }
    return whole;
}

uint64_t profile_duration(const Profile *profile) {
    uint64_t duration = 0, reached = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&profile->summary.chunk_ranges, TimeRange); i++) {
        TimeRange range = clipped(profile, i);
        range.start = MAX(range.start, reached);
        duration += range.end > range.start ? range.end - range.start : 0;
        reached = MAX(reached, range.end);
    }
    return duration;
}
