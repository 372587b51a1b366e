#include "explain/leak_sites.h"

bool is_from_one_place(Explainer *explainer, const Series *series, uint32_t method) {
    Ranking places = rank_methods(explainer, (RankingQuery){series, is_blamed, &method, .by_innermost = true});
    return reaches(places.top->total, total_of(series, series->sum), (Threshold){1, 25});
}

/* A cache that has filled can still rise in each quarter by chance. A steady leak makes two thirds of its gain
 * in the second half of the time. */
static bool is_levelling(const GrowingSite *site) {
    uint64_t least = UINT64_MAX;
    for (size_t i = LEAK_CHART_POINTS / 2 - 1; i < LEAK_CHART_POINTS * 3 / 4; i++) {
        least = MIN(least, site->chart[i]);
    }
    return site->bytes < least + site->gain / 5;
}

LeakList leak_list_find(Explainer *explainer, const Series *series) {
    Leaks leaks = series ? leaks_find(explainer->profile, series) : (Leaks){0};
    LeakList list = {.snapshots = leaks.snapshots, .has_enough_objects = leaks.has_enough_objects};
    GrowingSite *sites = BUFFER_ITEMS(&leaks.sites, GrowingSite);
    size_t count = BUFFER_COUNT(&leaks.sites, GrowingSite);
    for (size_t i = 0; series && i < count && list.count < MOST_LEAKS; i++) {
        Leak leak = {sites[i].site.method, .period = sites[i].period, .is_levelling = is_levelling(sites + i)};
        for (size_t k = i; k < count; k++) {
            if (sites[k].site.method == leak.method && sites[k].gain) {
                leak.gain += sites[k].gain;
                leak.bytes += sites[k].bytes;
                sites[k].gain = 0;
            }
        }
        /* The JVM's own threads fill their caches for a long time, and so does a library that is starting. */
        bool is_suspect = leak.gain && blame_of(explainer, sites[i].site.stack).has_java &&
                          is_from_one_place(explainer, series, leak.method);
        leak.severity =
            grade(leak.gain, series->sum.total, (Threshold){is_suspect ? 2 * MEGABYTE : 32 * MEGABYTE, 5},
                  (Threshold){is_suspect && !leak.is_levelling ? LARGE_LEAK : UINT64_MAX, 5});
        list.all[list.count] = leak;
        list.count += leak.severity != SEVERITY_FINE;
    }
    explainer->result->failed |= leaks.sites.failed;
    buffer_free(&leaks.sites);
    return list;
}

void finding_cost_growth(Explainer *explainer, Finding *finding, uint64_t gain, uint64_t period) {
    const Summary *summary = &explainer->profile->summary;
    Message words;
    message_set(&words, "more in %s, or %s a minute", time_text(period).text,
                size_text(per_minute(gain, period)).text);
    finding_cost_bytes(finding, gain, MAX(MAX(summary->most_resident, summary->most_heap_used), gain),
                       words.text);
}

Finding *leak_report(Explainer *explainer, const Series *series, Leak leak, const char *what, bool is_sure) {
    Ranking classes =
        rank_methods(explainer, (RankingQuery){series, is_blamed, &leak.method, .by_label = true});
    MethodSum sum = *classes.top;
    sum.method = leak.method;
    const char *verb = leak.is_levelling ? "grew, and then levelled off,"
                       : is_sure         ? "keeps growing"
                                         : "may be growing";
    Finding *finding = finding_add(explainer, leak.severity, "%s %s with what %s allocates", what, verb,
                                   short_name_of(explainer, leak.method).text);
    finding_cost_growth(explainer, finding, leak.gain, leak.period);
    finding_blame(explainer, finding, &sum, series);
    finding_add_evidence(finding, "%s of its allocation is still held%s%s.", size_text(leak.bytes).text,
                         sum.label ? ", mostly as " : "", name_of(explainer, sum.label).text);
    if (sum.callee) {
        finding_add_evidence(finding, "It is allocated in the call of %s.",
                             name_of(explainer, sum.callee).text);
    }
    return finding;
}
