/* Questions about a profile as a whole: which samples to show, what time they cover, and what is missing. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "base/unicode.h"
#include "profile/deadlocks.h"
#include "profile/heaps.h"

static bool is_from(SeriesId id, const char *event) {
    const SampleRule *rule = series_rule_for(text_of(event));
    return (rule && rule->series == id) || strcmp(series_facts[id].source, event) == 0;
}

SeriesId profile_best_of(const Profile *profile, KindId kind) {
    SeriesId best = SERIES_COUNT;
    for (SeriesId id = SERIES_COUNT; id-- > 0;) {
        bool asked_for = best < SERIES_COUNT && is_from(best, profile->options->source);
        best = series_facts[id].kind == kind && profile->series[id].events && !asked_for ? id : best;
    }
    return best;
}

static SeriesId best_of_all(const Profile *profile) {
    SeriesId best = profile_best_of(profile, KIND_CPU);
    best = best < SERIES_COUNT ? best : profile_best_of(profile, KIND_COUNTED);
    bool has_cpu = best < SERIES_COUNT;
    /* A command that has recorded shows what it was asked to record. */
    KindId asked = options_event(profile->options) == KIND_WALL ? KIND_WALL
                   : profile->options->record[KIND_LIVE]        ? KIND_LIVE
                   : *profile->options->trace                   ? KIND_TRACE
                                                                : KIND_NONE;
    if (!has_cpu && asked && profile_best_of(profile, asked) < SERIES_COUNT) {
        return profile_best_of(profile, asked);
    }
    for (KindId kind = KIND_WALL; !has_cpu && kind <= KIND_NATIVE; kind++) {
        SeriesId id = profile_best_of(profile, kind);
        if (id < SERIES_COUNT && kind != KIND_HOLDERS &&
            (best == SERIES_COUNT || profile->series[id].events > profile->series[best].events)) {
            best = id;
        }
    }
    return best;
}

static bool refuse_choice(const Profile *profile, Error *error) {
    const Options *options = profile->options;
    enum { MOST_TYPES_NAMED = 12 };
    Buffer list = {0};
    if (options->kind == KIND_LIVE && profile->summary.kind_ledgers.of[KIND_LIVE].is_enabled) {
        return fail(error,
                    "no sampled object had survived a garbage collection; record until there has been one");
    }
    for (SeriesId id = 0; id < SERIES_COUNT; id++) {
        if (profile->series[id].events) {
            buffer_printf(&list, "%s%s (%" PRIu64 " from %s)", list.size ? ", " : "", series_kind(id)->name,
                          profile->series[id].events, series_facts[id].source);
        }
    }
    const Interner *types = &profile->summary.event_names;
    bool has_samples = list.size;
    for (uint32_t i = 1; !has_samples && i <= MIN(interner_count(types), MOST_TYPES_NAMED); i++) {
        buffer_printf(&list, i > 1 ? ", " : "");
        unicode_append_printable(&list, interner_get(types, i));
    }
    buffer_printf(&list, !has_samples && interner_count(types) > MOST_TYPES_NAMED
                             ? ", and more that `jplumb info` lists"
                             : "");
    const char *wanted = *options->source ? options->source
                         : options->kind  ? kind_table[options->kind].name
                                          : "";
    error_set(error, "the recording has no %s%ssamples%s%s%s", wanted, *wanted ? " " : "",
              *wanted && !has_samples ? ", nor any others" : "",
              has_samples ? "; it has "
              : list.size ? "; its events are "
                          : "",
              buffer_text(&list).data);
    buffer_free(&list);
    return false;
}

bool profile_choose(const Profile *profile, SeriesId *series, Error *error) {
    const Options *options = profile->options;
    *series = options->kind ? profile_best_of(profile, (KindId)options->kind) : best_of_all(profile);
    if (*series == SERIES_COUNT && options->kind == KIND_CPU) { /* as other tools take them */
        *series = profile_best_of(profile, KIND_COUNTED);
    }
    bool is_emptied = *series < SERIES_COUNT && !profile->series[*series].sum.count;
    if (is_emptied && !options->kind && profile->window.only_requests &&
        profile->series[SERIES_WALL].sum.count) {
        *series = SERIES_WALL; /* those requests only waited */
    }
    for (SeriesId id = 0; *options->source && !options->kind && id < SERIES_COUNT; id++) {
        *series = is_from(id, options->source) && profile->series[id].events ? id : *series;
    }
    if (*series == SERIES_COUNT || (*options->source && !is_from(*series, options->source))) {
        return refuse_choice(profile, error);
    }
    return profile->series[*series].sum.count ||
           fail(error, "the filters leave none of the %" PRIu64 " %s events", profile->series[*series].events,
                series_kind(*series)->name);
}

static int by_start(const void *left, const void *right) {
    const Span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* The ledger's unsampled time is what is left over, so it holds sampling noise too: each thread's last,
 * unfinished interval, and the chance of its first. */
static void warn_of_missing_cpu(Profile *profile) {
    const Summary *summary = &profile->summary;
    uint64_t process = summary->cpu_ledger.process;
    uint64_t lost = cpu_ledger_lost(&summary->cpu_ledger),
             unsampled = cpu_ledger_unsampled(&summary->cpu_ledger);
    double noise = 1.5 * (double)summary->interval * sqrt((double)summary->new_threads + 1);
    if (process && (double)lost + MAX((double)unsampled - noise, 0) > (double)process / 100) {
        warn(&profile->warnings,
             "%s of the CPU time is missing from the samples: %s lost and %s unsampled; `jplumb info` says "
             "where",
             quantity_share(lost + unsampled, process).text, quantity_share(lost, process).text,
             quantity_share(unsampled, process).text);
    }
}

static void warn_of_lost_weights(Profile *profile) {
    FOR_EACH_KIND(id) {
        const KindLedger *account = &profile->summary.kind_ledgers.of[id];
        uint64_t lost = kind_ledger_lost(account);
        if (lost > account->recorded / 99) {
            warn(&profile->warnings, "%s of %s was lost; `jplumb info` says why",
                 quantity_share(lost, lost + account->recorded).text, kind_table[id].ledger.subject);
        }
    }
}

void profile_finish(Profile *profile) {
    const Summary *summary = &profile->summary;
    if (summary->spans.size) {
        qsort(summary->spans.data, BUFFER_COUNT(&summary->spans, Span), sizeof(Span), by_start);
    }
    heaps_finish(profile);
    deadlocks_finish(profile);
    profile->failed |= !requests_finish(&profile->requests);
    warn_of_missing_cpu(profile);
    warn_of_lost_weights(profile);
    if (summary->samples_dropped > profile->series[SERIES_CPU_TIME].events / 99) {
        warn(&profile->warnings, "the JDK lost %" PRIu64 " CPU-time samples, and kept %" PRIu64,
             summary->samples_dropped, profile->series[SERIES_CPU_TIME].events);
    }
    if (summary->bytes_dropped) {
        warn(&profile->warnings, "the JDK's recorder lost %s of events",
             quantity_rounded(QUANTITY_SIZE, summary->bytes_dropped).text);
    }
}

static Span clipped(const Profile *profile, size_t index) {
    Span span = BUFFER_ITEMS(&profile->summary.spans, Span)[index];
    return (Span){MAX(span.start, profile->window.span.start), MIN(span.end, profile->window.span.end)};
}

Span profile_span(const Profile *profile) {
    Span whole = {0, 0};
    for (size_t i = 0; i < BUFFER_COUNT(&profile->summary.spans, Span); i++) {
        Span span = clipped(profile, i);
        if (span.start <= span.end) {
            whole = (Span){whole.end ? whole.start : span.start, MAX(whole.end, span.end)};
        }
    }
    return whole;
}

uint64_t profile_duration(const Profile *profile) {
    uint64_t duration = 0, reached = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&profile->summary.spans, Span); i++) {
        Span span = clipped(profile, i);
        span.start = MAX(span.start, reached);
        duration += span.end > span.start ? span.end - span.start : 0;
        reached = MAX(reached, span.end);
    }
    return duration;
}
