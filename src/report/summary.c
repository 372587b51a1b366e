/* What a recording holds, and how far to trust it. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/deadlocks.h"
#include "base/unicode.h"
#include "report/report.h"

enum { THREADS_SHOWN = 12 };

typedef struct {
    uint64_t weight;
    uint32_t number;
} Ranked;

static int heaviest_first(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : a->number < b->number ? -1 : 1;
}

static size_t sort_ranks(Buffer *ranks) {
    if (ranks->size) {
        qsort(ranks->data, BUFFER_COUNT(ranks, Ranked), sizeof(Ranked), heaviest_first);
    }
    return BUFFER_COUNT(ranks, Ranked);
}

static size_t rank_events(const Summary *summary, Buffer *ranks) {
    for (uint32_t i = 0; i < BUFFER_COUNT(&summary->event_counts, uint64_t); i++) {
        buffer_append(ranks, &(Ranked){BUFFER_ITEMS(&summary->event_counts, uint64_t)[i], i + 1},
                      sizeof(Ranked));
    }
    return sort_ranks(ranks);
}

static const CpuLedger *cpu_ledger_of(const Profile *profile, uint32_t thread) {
    return BUFFER_ITEMS(&profile->summary.thread_ledgers, CpuLedger) + thread;
}

static size_t rank_threads(const Profile *profile, Buffer *ranks) {
    for (uint32_t i = 0; i < BUFFER_COUNT(&profile->summary.thread_ledgers, CpuLedger); i++) {
        const CpuLedger *cpu_ledger = cpu_ledger_of(profile, i);
        uint64_t accounted =
            cpu_ledger->recorded + cpu_ledger_lost(cpu_ledger) + cpu_ledger_unsampled(cpu_ledger);
        if (accounted) {
            buffer_append(ranks, &(Ranked){accounted, i}, sizeof(Ranked));
        }
    }
    return sort_ranks(ranks);
}

static void write_list(const char *heading, const Interner *items, Buffer *out) {
    for (uint32_t i = 1; i <= interner_count(items); i++) {
        buffer_printf(out, i == 1 ? "%-13s" : ", ", heading);
        unicode_append_printable(out, interner_get(items, i));
    }
    buffer_printf(out, "%s", interner_count(items) ? "\n" : "");
}

static QuantityText time_or_zero(uint64_t time) {
    return time ? quantity_rounded(QUANTITY_DURATION, time) : (QuantityText){"0"};
}

static void write_threads(const Profile *profile, Buffer *out) {
    Buffer ranks = {0}, name = {0};
    size_t count = rank_threads(profile, &ranks);
    buffer_printf(out, "\n%10s %10s %10s %10s  Thread\n", "CPU time", "Recorded", "Lost", "Unsampled");
    for (size_t i = 0; i < count && i < THREADS_SHOWN; i++) {
        uint32_t thread = BUFFER_ITEMS(&ranks, Ranked)[i].number;
        const CpuLedger *cpu_ledger = cpu_ledger_of(profile, thread);
        buffer_printf(out, "%10s %10s %10s %10s  ", time_or_zero(cpu_ledger->process).text,
                      time_or_zero(cpu_ledger->recorded).text, time_or_zero(cpu_ledger_lost(cpu_ledger)).text,
                      time_or_zero(cpu_ledger_unsampled(cpu_ledger)).text);
        unicode_append_printable(out, thread ? profile_describe_thread(profile, thread, &name)
                                             : text_of("(brief threads)"));
        buffer_printf(out, "\n");
    }
    if (count > THREADS_SHOWN) {
        buffer_printf(out, "%45s%zu more, which --json lists\n", "", count - THREADS_SHOWN);
    }
    buffer_free(&ranks);
    buffer_free(&name);
}

void summary_write(const Profile *profile, Buffer *out) {
    const Summary *summary = &profile->summary;
    write_list("Main class", &summary->main_classes, out);
    write_list("Writer", &summary->writers, out);
    write_list("JVM", &summary->jvms, out);
    write_list("Format", &summary->versions, out);
    if (summary->chunks) {
        buffer_printf(out, "Start        %s\nDuration     %s, in %" PRIu64 " chunk%s\n\n",
                      quantity_date(profile_time_range(profile).start).text,
                      time_or_zero(profile_duration(profile)).text, summary->chunks,
                      summary->chunks == 1 ? "" : "s");
    }
    size_t before = out->size;
    FOR_EACH_SERIES(series, profile) {
        if (series->events && !series->kind->derived_from) {
            report_headline(profile, series, out);
        }
    }
    buffer_printf(out, "%s", out->size == before ? "No samples\n" : "");
    Buffer deadlocks = {0};
    deadlocks_find(profile, &deadlocks);
    deadlocks_write(profile, &deadlocks, out);
    buffer_free(&deadlocks);
    buffer_printf(out, "\n");
    if (summary->interval) {
        cpu_ledger_describe(&summary->cpu_ledger, out);
    }
    before = out->size;
    kind_ledgers_describe(&summary->kind_ledgers, out);
    if (summary->interval) {
        marks_write(profile_series(profile, series_key_of("jdk.ExecutionSample")), out);
        write_threads(profile, out);
    } else if (out->size == before) {
        buffer_printf(out,
                      "There is no ledger, so it is unknown how much of the CPU time the samples cover.\n");
    }
    pauses_write(profile, out);
    memory_ledger_write(profile, out);
    Buffer ranks = {0};
    for (size_t i = 0, count = rank_events(summary, &ranks); i < count; i++) {
        Ranked event = BUFFER_ITEMS(&ranks, Ranked)[i];
        buffer_printf(out, "%s%10" PRIu64 "  ", i ? "" : "\n    Events  Type\n", event.weight);
        unicode_append_printable(out, interner_get(&summary->event_names, event.number));
        buffer_printf(out, "\n");
    }
    buffer_free(&ranks);
}

/* jdk.ExecutionSample is always listed, so that a script can look it up. */
static void write_events_json(const Summary *summary, JsonWriter *json) {
    static const char always[] = "jdk.ExecutionSample";
    Buffer ranks = {0};
    bool is_listed = false;
    json_begin_object(json, "events");
    for (size_t i = 0, count = rank_events(summary, &ranks); i < count; i++) {
        Ranked event = BUFFER_ITEMS(&ranks, Ranked)[i];
        is_listed |= text_is(interner_get(&summary->event_names, event.number), always);
        json_key(json, interner_get(&summary->event_names, event.number));
        json_uint(json, NULL, event.weight);
    }
    if (!is_listed) {
        json_uint(json, always, 0);
    }
    json_end_object(json);
    buffer_free(&ranks);
}

static void write_series_json(const Profile *profile, JsonWriter *json) {
    json_begin_array(json, "samples");
    FOR_EACH_SERIES(series, profile) {
        if (series->events && !series->kind->derived_from) {
            json_newline(json, 2);
            json_begin_object(json, NULL);
            json_string(json, "kind", series->kind->name);
            json_string(json, "source", series->rule->source);
            json_uint(json, "samples", series->sum.count);
            json_uint(json, "total", series_goes_by_total(series) ? series->sum.total : series->sum.count);
            json_string(json, "unit", series_unit(series));
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void write_ledger_json(const Profile *profile, JsonWriter *json) {
    Buffer ranks = {0};
    json_newline(json, 1);
    json_uint(json, "interval_ns", profile->summary.interval);
    json_newline(json, 1);
    cpu_ledger_write_json(&profile->summary.cpu_ledger, "cpu", json);
    json_newline(json, 1);
    json_begin_array(json, "threads");
    for (size_t i = 0, count = rank_threads(profile, &ranks); i < count; i++) {
        uint32_t number = BUFFER_ITEMS(&ranks, Ranked)[i].number;
        ProfileThread thread = profile_thread(profile, number);
        const CpuLedger *cpu_ledger = cpu_ledger_of(profile, number);
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "name", profile_string(profile, thread.name));
        json_uint(json, "tid", thread.os_id);
        json_uint(json, "cpu_ns", cpu_ledger->process);
        json_uint(json, "recorded_ns", cpu_ledger->recorded);
        json_uint(json, "lost_ns", cpu_ledger_lost(cpu_ledger));
        json_uint(json, "unsampled_ns", cpu_ledger_unsampled(cpu_ledger));
        json_end_object(json);
    }
    json_end_array(json);
    buffer_free(&ranks);
}

void summary_write_json(const Profile *profile, Buffer *out) {
    const Summary *summary = &profile->summary;
    const struct {
        const char *name;
        const Interner *items;
    } lists[] = {{"warnings", &profile->warnings},
                 {"writers", &summary->writers},
                 {"jvms", &summary->jvms},
                 {"main_classes", &summary->main_classes},
                 {"formats", &summary->versions}};
    JsonWriter json = {.out = out};
    json_begin_object(&json, NULL);
    write_events_json(summary, &json);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_newline(&json, 1);
        json_string_array(&json, lists[i].name, lists[i].items);
    }
    json_newline(&json, 1);
    json_uint(&json, "chunks", summary->chunks);
    json_uint(&json, "start_ns", profile_time_range(profile).start);
    json_uint(&json, "duration_ns", profile_duration(profile));
    json_newline(&json, 1);
    write_series_json(profile, &json);
    marks_write_json(profile_series(profile, series_key_of("jdk.ExecutionSample")), &json);
    if (summary->interval) {
        write_ledger_json(profile, &json);
    }
    kind_ledgers_write_json(&summary->kind_ledgers, &json);
    pauses_write_json(profile, &json);
    memory_ledger_write_json(profile, &json);
    Buffer deadlocks = {0};
    deadlocks_find(profile, &deadlocks);
    deadlocks_write_json(profile, &deadlocks, &json);
    buffer_free(&deadlocks);
    json_end_object(&json);
    buffer_printf(out, "\n");
}
