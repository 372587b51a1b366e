/* What a recording holds, and how far to trust it. */
#include <inttypes.h>
#include <stdlib.h>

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
        buffer_clear(&name);
        profile_describe_thread(profile, thread, &name);
        unicode_append_printable(out, thread ? buffer_text(&name) : text_of("(brief threads)"));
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
    deadlocks_write(profile, out);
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
    Buffer ranks = {0};
    for (size_t i = 0, count = rank_events(summary, &ranks); i < count; i++) {
        Ranked event = BUFFER_ITEMS(&ranks, Ranked)[i];
        buffer_printf(out, "%s%10" PRIu64 "  ", i ? "" : "\n    Events  Type\n", event.weight);
        unicode_append_printable(out, interner_get(&summary->event_names, event.number));
        buffer_printf(out, "\n");
    }
    buffer_free(&ranks);
}

static void write_events_json(const Summary *summary, Buffer *out) {
    static const char always[] = "jdk.ExecutionSample";
    Buffer ranks = {0};
    bool has_it = false;
    buffer_printf(out, "\"events\": {");
    for (size_t i = 0, count = rank_events(summary, &ranks); i < count; i++) {
        Ranked event = BUFFER_ITEMS(&ranks, Ranked)[i];
        has_it |= text_is(interner_get(&summary->event_names, event.number), always);
        buffer_printf(out, "%s", i ? ", " : "");
        unicode_append_json(out, interner_get(&summary->event_names, event.number));
        buffer_printf(out, ": %" PRIu64, event.weight);
    }
    if (!has_it) {
        buffer_printf(out, "%s\"%s\": 0", ranks.size ? ", " : "", always);
    }
    buffer_printf(out, "}");
    buffer_free(&ranks);
}

static void write_ledger_json(const Profile *profile, Buffer *out) {
    Buffer ranks = {0};
    buffer_printf(out, ",\n \"interval_ns\": %" PRIu64 ",\n \"cpu\": ", profile->summary.interval);
    cpu_ledger_write_json(&profile->summary.cpu_ledger, NULL, &(JsonWriter){.out = out});
    buffer_printf(out, ",\n \"threads\": [");
    for (size_t i = 0, count = rank_threads(profile, &ranks); i < count; i++) {
        uint32_t number = BUFFER_ITEMS(&ranks, Ranked)[i].number;
        ProfileThread thread =
            number ? *INTERNED(&profile->threads, ProfileThread, number) : (ProfileThread){0};
        const CpuLedger *cpu_ledger = cpu_ledger_of(profile, number);
        buffer_printf(out, "%s\n  {\"name\": ", i ? "," : "");
        unicode_append_json(out, profile_string(profile, thread.name));
        buffer_printf(out,
                      ", \"tid\": %" PRIu64 ", \"cpu_ns\": %" PRIu64 ", \"recorded_ns\": %" PRIu64
                      ", \"lost_ns\": %" PRIu64 ", \"unsampled_ns\": %" PRIu64 "}",
                      thread.os_id, cpu_ledger->process, cpu_ledger->recorded, cpu_ledger_lost(cpu_ledger),
                      cpu_ledger_unsampled(cpu_ledger));
    }
    buffer_printf(out, "]");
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
                 {"formats", &summary->versions}};
    buffer_printf(out, "{");
    write_events_json(summary, out);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        buffer_printf(out, ",\n \"%s\": ", lists[i].name);
        unicode_append_json_list(out, lists[i].items);
    }
    buffer_printf(out,
                  ",\n \"chunks\": %" PRIu64 ", \"start_ns\": %" PRIu64 ", \"duration_ns\": %" PRIu64
                  ",\n \"samples\": [",
                  summary->chunks, profile_time_range(profile).start, profile_duration(profile));
    const char *separator = "";
    FOR_EACH_SERIES(series, profile) {
        Weight sum = series->sum;
        if (series->events && !series->kind->derived_from) {
            buffer_printf(out,
                          "%s\n  {\"kind\": \"%s\", \"source\": \"%s\", \"samples\": %" PRIu64
                          ", \"total\": %" PRIu64 ", \"unit\": \"%s\"}",
                          separator, series->kind->name, series->rule->source, sum.count,
                          series_goes_by_total(series) ? sum.total : sum.count, series_unit(series));
            separator = ",";
        }
    }
    buffer_printf(out, "]");
    marks_write_json(profile_series(profile, series_key_of("jdk.ExecutionSample")), out);
    if (summary->interval) {
        write_ledger_json(profile, out);
    }
    kind_ledgers_write_json(&summary->kind_ledgers, &(JsonWriter){.out = out, .needs_comma = true});
    deadlocks_write_json(profile, out);
    buffer_printf(out, "}\n");
}
