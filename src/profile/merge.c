#include "profile/merge.h"

#include <math.h>

#include "base/min_max.h"
#include "profile/idleness.h"

/* Each map gives, for a number in `from`, the uint32_t number in `into`. All map 0 to 0. */
typedef struct {
    Profile *into;
    const Profile *from;
    Buffer strings, sites, threads, stacks;
} ProfileMerge;

static uint32_t mapped(const Buffer *map, uint32_t number) {
    return number < BUFFER_COUNT(map, uint32_t) ? BUFFER_ITEMS(map, uint32_t)[number] : 0;
}

static void append(ProfileMerge *merge, Buffer *buffer, const void *item, size_t size) {
    buffer_append(buffer, item, size);
    merge->into->failed |= buffer->failed;
}

static void append_number(ProfileMerge *merge, Buffer *numbers, uint32_t number) {
    append(merge, numbers, &number, sizeof number);
}

static uint32_t add_span_label(ProfileMerge *merge, uint32_t number) {
    SpanLabel label = *INTERNED(&merge->from->span_labels, SpanLabel, number);
    label = (SpanLabel){mapped(&merge->strings, label.name), mapped(&merge->strings, label.trace_id),
                        mapped(&merge->strings, label.span_id)};
    uint32_t added = interner_add(&merge->into->span_labels, &label, sizeof label);
    merge->into->failed |= !added;
    return added;
}

static uint32_t add_thread(ProfileMerge *merge, ProfileThread thread) {
    if (thread.span) {
        uint32_t span = add_span_label(merge, thread.span);
        thread.span = 0;
        return profile_add_thread_in_span(merge->into, thread.name ? add_thread(merge, thread) : 0, span);
    }
    const Table *virtual_threads = &merge->from->virtual_threads;
    Text name = profile_string(merge->from, thread.name);
    bool is_virtual = !thread.os_id && virtual_threads->count &&
                      (!thread.identity || table_get(virtual_threads, thread.identity));
    return is_virtual ? profile_add_virtual_thread(merge->into, name, thread.identity)
                      : profile_add_thread(merge->into, name, thread.os_id, thread.identity);
}

static void merge_stacks(ProfileMerge *merge) {
    Profile *into = merge->into;
    const Profile *from = merge->from;
    Buffer sites = {0};
    for (uint32_t number = 1; number <= interner_count(&from->stacks) && !into->failed; number++) {
        Numbers stack = numbers_in(&from->stacks, number);
        buffer_clear(&sites);
        for (size_t i = 0; i < stack.count; i++) {
            append_number(merge, &sites, mapped(&merge->sites, stack.items[i]));
        }
        uint32_t added = profile_add_stack(into, &sites);
        append_number(merge, &merge->stacks, added);
        if (added && idleness_known(from, number) != IDLE_NOT) {
            idleness_of(into, added);
        }
    }
    buffer_free(&sites);
}

/* In the order of their numbers, which gives each the number that reading would have given it. */
static void merge_constants(ProfileMerge *merge) {
    Profile *into = merge->into;
    const Profile *from = merge->from;
    Buffer *maps[] = {&merge->strings, &merge->sites, &merge->threads, &merge->stacks};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        append_number(merge, maps[i], 0);
    }
    for (uint32_t number = 1; number <= interner_count(&from->strings); number++) {
        append_number(merge, &merge->strings, profile_add_string(into, profile_string(from, number)));
    }
    for (uint32_t number = 1; number <= interner_count(&from->sites); number++) {
        Site site = *profile_site(from, number);
        site.name = mapped(&merge->strings, site.name);
        site.library = mapped(&merge->strings, site.library);
        site.full_name = mapped(&merge->strings, site.full_name);
        append_number(merge, &merge->sites, profile_add_site(into, site));
    }
    for (uint32_t number = 1; number <= interner_count(&from->threads); number++) {
        append_number(merge, &merge->threads, add_thread(merge, profile_thread(from, number)));
    }
    merge_stacks(merge);
}

/* The counts of collapsed stacks must have the scale that `into` chose for its first. */
static double count_factor(const ProfileMerge *merge, const Series *series) {
    uint64_t into = merge->into->count_scale, from = merge->from->count_scale;
    return into && from && series_key_equals(series->key, series_key_of("collapsed"))
               ? (double)into / (double)from
               : 1;
}

static void merge_series(ProfileMerge *merge, const Series *from) {
    Series *into = profile_add_series(merge->into, from->key);
    if (!into) {
        return;
    }
    if (!into->events) {
        into->counted = mapped(&merge->strings, from->counted);
        into->counted_period = from->counted_period;
    }
    into->events += from->events;
    into->lacks_total |= from->lacks_total;
    into->unaudited += from->unaudited;
    into->running += from->running;
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        into->bases[basis] += from->bases[basis];
    }
    for (Idleness idleness = 0; idleness < IDLE_COUNT; idleness++) {
        into->idle[idleness] += from->idle[idleness];
    }
    double factor = count_factor(merge, from);
    for (uint32_t number = 1; number <= interner_count(&from->buckets) && !merge->into->failed; number++) {
        const Bucket *bucket = INTERNED(&from->buckets, Bucket, number);
        Weight weight = series_weight(from, number);
        weight.count =
            factor == 1 ? weight.count : (uint64_t)fmin(round((double)weight.count * factor), 0x1p63);
        if (weight.count || factor == 1) {
            Bucket target = {mapped(&merge->stacks, bucket->stack), mapped(&merge->threads, bucket->thread), 0};
            profile_add_to_sums(merge->into, into, target, bucket->slot << merge->from->slot_shift, weight);
        }
    }
}

static void merge_log(ProfileMerge *merge) {
    const SampleLog *from = &merge->from->log;
    sample_log_adopt_thresholds(&merge->into->log, from);
    for (size_t i = 0; i < BUFFER_COUNT(&from->samples, LoggedSample); i++) {
        LoggedSample sample = BUFFER_ITEMS(&from->samples, LoggedSample)[i];
        sample.stack = mapped(&merge->stacks, sample.stack);
        sample.thread = mapped(&merge->threads, sample.thread);
        profile_add_to_log(merge->into, sample);
    }
}

/* `from` has counted these as waits of their own. Call after the series, and before the chunks are added up. */
static void merge_open_waits(ProfileMerge *merge) {
    Profile *into = merge->into;
    const Profile *from = merge->from;
    for (size_t i = 0; i < BUFFER_COUNT(&from->inherited_waits, InheritedWait) && !into->failed; i++) {
        InheritedWait wait = BUFFER_ITEMS(&from->inherited_waits, InheritedWait)[i];
        Series *series = profile_add_series(into, wait.series);
        wait.stack = mapped(&merge->stacks, wait.stack);
        wait.thread = mapped(&merge->threads, wait.thread);
        if (series && wait_continues(table_get(&into->open_waits, wait.identity), wait.start_ticks)) {
            profile_remove_count(into, series, (Bucket){wait.stack, wait.thread, 0}, wait.time, wait.count);
            sample_log_remove_count(&into->log, wait.series, wait.identity, wait.logged_start, wait.count);
            series->bases[wait.basis] -= MIN(wait.count, series->bases[wait.basis]);
        } else if (!into->summary.chunks) {
            append(merge, &into->inherited_waits, &wait, sizeof wait);
        }
        table_remove(&into->open_waits, wait.identity);
    }
    for (size_t i = 0; i < from->open_waits.capacity; i++) {
        TableSlot open = from->open_waits.slots[i];
        into->failed |= open.value && !table_put(&into->open_waits, open.key, open.value);
    }
}

static void merge_event_table(ProfileMerge *merge, const EventTable *from) {
    EventTable *into = profile_event_table(merge->into, text_of(from->query.type));
    int columns[MOST_EVENT_COLUMNS];
    size_t count = event_table_count_columns(from);
    for (size_t i = 0; i < count; i++) {
        EventField field = event_table_column(from, i)->field;
        field.name = mapped(&merge->strings, field.name);
        field.jfr_type = mapped(&merge->strings, field.jfr_type);
        columns[i] = event_table_add_column(into, field);
    }
    for (size_t index = 0; index < event_table_count(from); index++) {
        EventRow row = event_table_row(from, index);
        row.thread = mapped(&merge->threads, row.thread);
        row.stack = mapped(&merge->stacks, row.stack);
        bool is_added = event_table_add_row(into, row);
        for (size_t i = 0; is_added && i < count; i++) {
            const EventColumn *column = event_table_column(from, i);
            EventValue value = event_column_value(column, index);
            if (column->field.type == COLUMN_TEXT) {
                value.string = mapped(&merge->strings, value.string);
            }
            if (columns[i] >= 0) {
                event_table_set(into, columns[i], value);
            }
        }
    }
    into->dropped += from->dropped;
    merge->into->failed |= into->failed;
}

static void merge_requests(ProfileMerge *merge) {
    Requests *into = &merge->into->requests;
    const Requests *from = &merge->from->requests;
    for (size_t i = 0; i < BUFFER_COUNT(&from->all, Request); i++) {
        Request request = BUFFER_ITEMS(&from->all, Request)[i];
        request.name = mapped(&merge->strings, request.name);
        request.trace_id = mapped(&merge->strings, request.trace_id);
        request.labels = mapped(&merge->strings, request.labels);
        request.thread = mapped(&merge->threads, request.thread);
        append(merge, &into->all, &request, sizeof request);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&from->timed_samples, TimedSample); i++) {
        TimedSample sample = BUFFER_ITEMS(&from->timed_samples, TimedSample)[i];
        sample.stack = mapped(&merge->stacks, sample.stack);
        sample.thread_number = mapped(&merge->threads, sample.thread_number);
        append(merge, &into->timed_samples, &sample, sizeof sample);
    }
    append(merge, &into->visits, buffer_text(&from->visits).data, from->visits.size);
    merge->into->failed |= from->all.failed || from->timed_samples.failed || from->visits.failed;
}

static void merge_pauses(ProfileMerge *merge) {
    Pauses *into = &merge->into->pauses;
    const Pauses *from = &merge->from->pauses;
    for (size_t i = 0; i < BUFFER_COUNT(&from->all, JvmPause); i++) {
        JvmPause pause = BUFFER_ITEMS(&from->all, JvmPause)[i];
        pause.reason = mapped(&merge->strings, pause.reason);
        append(merge, &into->all, &pause, sizeof pause);
    }
    for (size_t i = 0; i < from->reasons.capacity; i++) {
        TableSlot slot = from->reasons.slots[i];
        merge->into->failed |=
            slot.value && !table_put(&into->reasons, slot.key, mapped(&merge->strings, (uint32_t)slot.value));
    }
    append(merge, &into->throttling, buffer_text(&from->throttling).data, from->throttling.size);
    merge->into->failed |= from->all.failed || from->throttling.failed;
}

static LiveObject mapped_object(const ProfileMerge *merge, const Buffer *objects, size_t index) {
    LiveObject object = BUFFER_ITEMS(objects, LiveObject)[index];
    object.stack = mapped(&merge->stacks, object.stack);
    object.thread = mapped(&merge->threads, object.thread);
    return object;
}

static void add_pending(ProfileMerge *merge, ProcessHeap *heap, const Buffer *objects) {
    for (size_t i = 0; i < BUFFER_COUNT(objects, LiveObject); i++) {
        merge->into->failed |= !heap_add_object(heap, mapped_object(merge, objects, i));
    }
}

static void merge_heap(ProfileMerge *merge, const ProcessHeap *from) {
    ProcessHeap *into = heaps_of(&merge->into->heaps, from->process);
    if (!into) {
        merge->into->failed = true;
        return;
    }
    if (from->is_first_incomplete) {
        add_pending(merge, into, &from->first_objects);
        merge->into->failed |= !heap_end_snapshot(into, from->first);
    } else if (from->has_first) {
        into->has_first = true;
        buffer_clear(&into->pending);
    }
    append(merge, &into->times, buffer_text(&from->times).data, from->times.size);
    for (size_t i = 0; i < BUFFER_COUNT(&from->usages, SiteUsage); i++) {
        SiteUsage usage = BUFFER_ITEMS(&from->usages, SiteUsage)[i];
        usage.site.stack = mapped(&merge->stacks, usage.site.stack);
        append(merge, &into->usages, &usage, sizeof usage);
    }
    if (from->latest.time > into->latest.time) {
        into->latest = from->latest;
        buffer_clear(&into->latest_objects);
        for (size_t i = 0; i < BUFFER_COUNT(&from->latest_objects, LiveObject); i++) {
            LiveObject object = mapped_object(merge, &from->latest_objects, i);
            append(merge, &into->latest_objects, &object, sizeof object);
        }
    }
    add_pending(merge, into, &from->pending);
}

static void merge_texts(ProfileMerge *merge, Interner *into, const Interner *from) {
    for (uint32_t number = 1; number <= interner_count(from); number++) {
        merge->into->failed |= !interner_add_text(into, interner_get(from, number));
    }
}

static void merge_memory_facts(ProfileMerge *merge) {
    MemoryFacts *into = &merge->into->memory;
    const MemoryFacts *from = &merge->from->memory;
    append(merge, &into->readings, buffer_text(&from->readings).data, from->readings.size);
    append(merge, &into->searches, buffer_text(&from->searches).data, from->searches.size);
    for (size_t i = 0; i < BUFFER_COUNT(&from->paths, RootPath); i++) {
        RootPath path = BUFFER_ITEMS(&from->paths, RootPath)[i];
        path.stack = mapped(&merge->stacks, path.stack);
        path.root = mapped(&merge->strings, path.root);
        path.references = mapped(&merge->strings, path.references);
        append(merge, &into->paths, &path, sizeof path);
    }
    merge_texts(merge, &into->unseen, &from->unseen);
    into->has_raw_samples |= from->has_raw_samples;
}

static void merge_deadlocked(ProfileMerge *merge) {
    const Buffer *threads = &merge->from->deadlocked.threads;
    for (size_t i = 0; i < BUFFER_COUNT(threads, DeadlockedThread); i++) {
        DeadlockedThread report = BUFFER_ITEMS(threads, DeadlockedThread)[i];
        report.thread = mapped(&merge->threads, report.thread);
        report.lock = mapped(&merge->strings, report.lock);
        report.stack = mapped(&merge->stacks, report.stack);
        merge->into->failed |= !deadlocked_add(&merge->into->deadlocked, report);
    }
}

static void add_cpu_ledger(CpuLedger *sum, const CpuLedger *more) {
    sum->process += more->process;
    sum->recorded += more->recorded;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        sum->lost[reason] += more->lost[reason];
    }
}

static void merge_summary(ProfileMerge *merge) {
    Summary *into = &merge->into->summary;
    const Summary *from = &merge->from->summary;
    for (uint32_t i = 0; i < BUFFER_COUNT(&from->event_counts, uint64_t); i++) {
        profile_add_event_count(merge->into, interner_get(&from->event_names, i + 1),
                                BUFFER_ITEMS(&from->event_counts, uint64_t)[i]);
    }
    merge_texts(merge, &into->versions, &from->versions);
    merge_texts(merge, &into->writers, &from->writers);
    merge_texts(merge, &into->jvms, &from->jvms);
    merge_texts(merge, &into->main_classes, &from->main_classes);
    into->is_for_ttsp |= from->is_for_ttsp;
    into->most_heap_used = MAX(into->most_heap_used, from->most_heap_used);
    into->most_resident = MAX(into->most_resident, from->most_resident);
    into->chunks += from->chunks;
    append(merge, &into->chunk_ranges, buffer_text(&from->chunk_ranges).data, from->chunk_ranges.size);
    add_cpu_ledger(&into->cpu_ledger, &from->cpu_ledger);
    kind_ledgers_add(&into->kind_ledgers, &from->kind_ledgers);
    into->interval = MAX(into->interval, from->interval);
    into->new_threads += from->new_threads;
    for (uint32_t thread = 0; thread < BUFFER_COUNT(&from->thread_ledgers, CpuLedger); thread++) {
        CpuLedger *sum = profile_thread_ledger(merge->into, mapped(&merge->threads, thread));
        if (sum) {
            add_cpu_ledger(sum, BUFFER_ITEMS(&from->thread_ledgers, CpuLedger) + thread);
        }
    }
    into->samples_dropped += from->samples_dropped;
    into->bytes_dropped += from->bytes_dropped;
}

static void merge_contents(ProfileMerge *merge) {
    Profile *into = merge->into;
    const Profile *from = merge->from;
    if (from->first_slot <= from->last_slot) {
        profile_cover_time(into, from->first_slot << from->slot_shift, from->slot_shift);
        profile_cover_time(into, from->last_slot << from->slot_shift, from->slot_shift);
    }
    FOR_EACH_SERIES(series, from) {
        merge_series(merge, series);
    }
    into->count_scale = into->count_scale ? into->count_scale : from->count_scale;
    merge_log(merge);
    merge_open_waits(merge);
    for (size_t i = 0; i < BUFFER_COUNT(&from->event_tables, EventTable); i++) {
        merge_event_table(merge, BUFFER_ITEMS(&from->event_tables, EventTable) + i);
    }
    merge_requests(merge);
    merge_pauses(merge);
    for (size_t i = 0; i < heaps_count(&from->heaps); i++) {
        merge_heap(merge, heaps_at(&from->heaps, i));
    }
    merge_memory_facts(merge);
    merge_deadlocked(merge);
    merge_summary(merge);
    for (uint32_t number = 1; number <= interner_count(&from->warnings); number++) {
        Text warning = interner_get(&from->warnings, number);
        warn(&into->warnings, "%.*s", (int)warning.size, warning.data);
    }
}

bool profile_merge(Profile *into, const Profile *from) {
    ProfileMerge merge = {into, .from = from};
    into->failed |= from->failed;
    if (!into->failed) {
        merge_constants(&merge);
    }
    if (!into->failed) {
        merge_contents(&merge);
    }
    buffer_free(&merge.strings);
    buffer_free(&merge.sites);
    buffer_free(&merge.threads);
    buffer_free(&merge.stacks);
    return !into->failed;
}
