/* Questions about a profile as a whole: which samples to show, what time they cover, and what is missing. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "base/unicode.h"
#include "profile/deadlocks.h"
#include "profile/heaps.h"

const Series *profile_best_of(const Profile *profile, KindId kind) {
    const Series *best = NULL;
    FOR_EACH_SERIES(series, profile) {
        if (series->key.kind != kind || !series->events) {
            continue;
        }
        if (series_is_from(series, profile->options->source)) {
            return series;
        }
        best = best && best->key.rank < series->key.rank ? best : series;
    }
    return best;
}

/* These options record other kinds too, so a command that records with them shows this one. */
static KindId kind_recorded_for(const Options *options) {
    return options_event(options) == KIND_WALL ? KIND_WALL
           : options->record[KIND_LIVE]        ? KIND_LIVE
           : *options->trace                   ? KIND_TRACE
                                               : KIND_NONE;
}

static bool is_better_default(const Series *series, const Series *than) {
    return series->kind->priority != than->kind->priority ? series->kind->priority > than->kind->priority
                                                          : series->events > than->events;
}

static const Series *default_series(const Profile *profile) {
    const Series *best = NULL, *recorded_for = profile_best_of(profile, kind_recorded_for(profile->options));
    FOR_EACH_KIND(kind) {
        const Series *series = kind_table[kind].derived_from ? NULL : profile_best_of(profile, kind);
        best = series && (!best || is_better_default(series, best)) ? series : best;
    }
    return recorded_for && best && best->kind->priority < PRIORITY_LIKE_CPU ? recorded_for : best;
}

static const Series *series_of_kind(const Profile *profile, KindId asked) {
    const Series *series = profile_best_of(profile, asked);
    FOR_EACH_KIND(kind) {
        series = !series && kind_table[kind].stands_in_for == asked ? profile_best_of(profile, kind) : series;
    }
    return series;
}

static bool refuse_choice(const Profile *profile, Error *error) {
    const Options *options = profile->options;
    enum { MOST_TYPES_NAMED = 12 };
    Buffer list = {0};
    if (options->kind == KIND_LIVE && profile->summary.kind_ledgers.of[KIND_LIVE].is_enabled) {
        return fail(error,
                    "no sampled object had survived a garbage collection; record until there has been one");
    }
    FOR_EACH_SERIES(series, profile) {
        if (series->events) {
            buffer_printf(&list, "%s%s (%" PRIu64 " from %s)", list.size ? ", " : "", series->kind->name,
                          series->events, series->rule->source);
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

bool profile_choose(const Profile *profile, const Series **series, Error *error) {
    const Options *options = profile->options;
    const Series *chosen =
        options->kind ? series_of_kind(profile, (KindId)options->kind) : default_series(profile);
    const Series *wall = profile_series(profile, series_key_of("profiler.WallClockSample"));
    if (chosen && !chosen->sum.count && !options->kind && profile->window.only_requests && wall->sum.count) {
        chosen = wall; /* those requests only waited */
    }
    FOR_EACH_SERIES(other, profile) {
        chosen = !options->kind && other->events && series_is_from(other, options->source) ? other : chosen;
    }
    if (!chosen || (*options->source && !series_is_from(chosen, options->source))) {
        return refuse_choice(profile, error);
    }
    *series = chosen;
    return chosen->sum.count || fail(error, "the filters leave none of the %" PRIu64 " %s events",
                                     chosen->events, chosen->kind->name);
}

static int by_start(const void *left, const void *right) {
    const TimeRange *a = left, *b = right;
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
    if (summary->chunk_ranges.size) {
        qsort(summary->chunk_ranges.data, BUFFER_COUNT(&summary->chunk_ranges, TimeRange), sizeof(TimeRange),
              by_start);
    }
    heaps_finish(profile);
    deadlocks_finish(profile);
    profile->failed |= !requests_finish(&profile->requests);
    warn_of_missing_cpu(profile);
    warn_of_lost_weights(profile);
    uint64_t kept = profile_series(profile, series_key_of("jdk.CPUTimeSample"))->events;
    if (summary->samples_dropped > kept / 99) {
        warn(&profile->warnings, "the JDK lost %" PRIu64 " CPU-time samples, and kept %" PRIu64,
             summary->samples_dropped, kept);
    }
    if (summary->bytes_dropped) {
        warn(&profile->warnings, "the JDK's recorder lost %s of events",
             quantity_rounded(QUANTITY_SIZE, summary->bytes_dropped).text);
    }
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
