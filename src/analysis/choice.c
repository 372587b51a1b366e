#include "analysis/choice.h"

#include <inttypes.h>

#include "base/min_max.h"
#include "base/unicode.h"
#include "jfr/type_names.h"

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
    const Series *searched = profile->options->roots ? profile_best_of(profile, KIND_LIVE) : NULL;
    return searched                                                           ? searched
           : recorded_for && best && best->kind->priority < PRIORITY_LIKE_CPU ? recorded_for
                                                                              : best;
}

static const Series *series_of_kind(const Profile *profile, KindId asked) {
    const Series *series = profile_best_of(profile, asked);
    FOR_EACH_KIND(kind) {
        series = !series && kind_table[kind].stands_in_for == asked ? profile_best_of(profile, kind) : series;
    }
    return series;
}

/* Sets the error if the recording has this type, or one of a similar name. */
static bool refuse_source(const Profile *profile, Error *error) {
    const Interner *types = &profile->summary.event_names;
    const char *source = profile->options->source;
    for (uint32_t i = 1; i <= interner_count(types); i++) {
        if (type_name_matches(interner_get(types, i), source)) {
            return !fail(error, "the events of %s have no stacks to show; `jplumb events FILE %s` prints them",
                         source, source);
        }
    }
    Buffer near = {0};
    type_names_suggest(types, source, &near);
    bool has_near = near.size && !series_key_of(source).kind;
    if (has_near) {
        error_set(error, "the recording has no %s events; did you mean %s?", source, buffer_text(&near).data);
    }
    buffer_free(&near);
    return has_near;
}

static bool refuse_choice(const Profile *profile, Error *error) {
    const Options *options = profile->options;
    enum { MOST_TYPES_NAMED = 12 };
    Buffer list = {0};
    if (options->kind == KIND_LIVE && profile->memory.searches.size) {
        return fail(error,
                    "no sampled object had survived a garbage collection, and the search for roots found "
                    "none; record for longer, or give --roots more time");
    }
    if (options->kind == KIND_LIVE && profile->summary.kind_ledgers.of[KIND_LIVE].is_enabled) {
        /* A snapshot knows the heap's size only once there has been a collection. */
        return fail(error, heaps_latest(&profile->heaps, series_key_of("profiler.LiveObject")).heap_used
                               ? "No sampled object survived the last garbage collection, so nothing that was "
                                 "sampled stays in the heap; a smaller --alloc samples more"
                               : "there was no garbage collection to show which sampled objects are alive; "
                                 "record until there has been one");
    }
    if (options->kind == KIND_NATIVE_LEAK && profile_best_of(profile, KIND_NATIVE_MEMORY)) {
        bool has_census = heaps_latest(&profile->heaps, series_key_of("jplumb.HeldMemory")).time ||
                          profile->free_join.has_frees;
        return fail(error, has_census ? "every sampled block of native memory had been freed"
                                      : "the recording does not say which blocks were freed, as with 'nofree'");
    }
    if (*options->source && !options->kind && refuse_source(profile, error)) {
        return false;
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
    if (profile_shows_ttsp(profile)) {
        *series = profile_best_of(profile, KIND_TTSP);
        return *series ||
               fail(error, "no thread was sampled while the JVM waited for a safepoint; `jplumb info` has "
                           "the time that took, and --cpu shows all the samples");
    }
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
