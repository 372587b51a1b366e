/* Objects that pile up in the heap.
 *
 * Two things look like a leak. Dead objects in the old generation count as alive until that is collected. And
 * only objects from within the recording are seen, so new ones that replace older ones seem to be growth. */
#include "analysis/retainers.h"
#include "explain/leak_sites.h"
#include "profile/root_chain.h"

enum { ENOUGH_OBJECTS = 8 };

/* From the search for roots: the bytes to which it found a path, and the last field on the heaviest, which
 * is a static one if there is any. */
typedef struct {
    uint64_t bytes;
    ChainLink field;
} Retainer;

static Retainer find_retainer(Explainer *explainer, const Series *series, uint32_t method) {
    Retainers retainers = retainers_find(explainer->profile, series, &(Leaks){0});
    Retainer found = {.field.kind = LINK_FIELD};
    for (size_t i = BUFFER_COUNT(&retainers.sites, RetainedSite); i-- > 0;) {
        const RetainedSite *site = BUFFER_ITEMS(&retainers.sites, RetainedSite) + i;
        Text chain =
            profile_string(explainer->profile, site->site.method == method ? site->paths->references : 0);
        found = chain.size ? (Retainer){found.bytes + site->found_bytes, .field.kind = LINK_FIELD} : found;
        for (ChainLink link; chain_next(&chain, &link);) {
            bool is_static = link.kind == LINK_STATIC || link.kind == LINK_THREAD_LOCAL;
            if (link.field.size && (is_static || (link.kind == LINK_FIELD && found.field.kind == LINK_FIELD))) {
                found.field = link;
            }
        }
    }
    explainer->result->failed |= retainers.sites.failed;
    buffer_free(&retainers.sites);
    return found;
}

/* In the second half of the recording. `kind` begins the pause's reason; young ones begin otherwise. */
static bool has_collected(const Explainer *explainer, const char *kind) {
    const Profile *profile = explainer->profile;
    uint64_t half_time = profile_time_range(profile).end - explainer->duration / 2;
    bool found = false;
    for (size_t i = 0; i < BUFFER_COUNT(&profile->pauses.all, JvmPause); i++) {
        const JvmPause *pause = BUFFER_ITEMS(&profile->pauses.all, JvmPause) + i;
        Text reason = profile_string(profile, pause->reason);
        found |= pause->range.end >= half_time && text_starts_with(reason, kind);
    }
    return found;
}

/* A leak and a bounded cache look the same until the old generation is collected. At this rate, either is a
 * problem. But if most of the objects had died young, the rest would probably die soon too. */
static bool floods_old_generation(Explainer *explainer, const Series *series, Leak leak) {
    Ranking held = rank_methods(explainer, (RankingQuery){series, is_blamed, .context = &leak.method});
    uint64_t allocated = weight_of_stack(explainer, series_of(explainer, KIND_ALLOC), held.top->stack);
    return allocated && held.top->heaviest >= allocated / 5 * 3 &&
           per_minute(leak.gain, leak.period) >= 300 * MEGABYTE;
}

/* The heap's level after collections. */
static Trend heap_trend(Explainer *explainer) {
    if (has_several_jvms(explainer)) {
        return (Trend){0};
    }
    Events summaries = events_of(explainer, "jdk.GCHeapSummary");
    Buffer points = {0};
    for (size_t i = 0; i < summaries.count; i++) {
        EventPoint point = {event_table_row(summaries.table, i).time.start,
                            events_number(summaries, i, "heapUsed")};
        buffer_append(&points, &point,
                      text_is(events_text(summaries, i, "when"), "After GC") ? sizeof point : 0);
    }
    if (!summaries.count) {
        events_points(events_of(explainer, "jplumb.Census"), "heapUsed", &points);
    }
    return trend_of(explainer, &points);
}

static bool is_turnover(const Explainer *explainer, Trend heap, Leak leak) {
    double expected = (double)leak.gain * (double)heap.period / (double)MAX(leak.period, 1);
    return heap.period >= explainer->duration / 3 && (double)heap.last - (double)heap.first < expected / 4;
}

static const char *advice_for(bool are_alive, bool is_growth) {
    return !are_alive ? "They may be dead, as what a bounded cache has evicted counts until the old generation "
                        "is collected. Record with --roots, or until then. If they are alive, remove them once "
                        "they are done with."
           : !is_growth ? "They may only replace older objects, which are not seen. Record for longer, and see "
                          "whether the whole heap rises too."
                        : "Remove these objects once they are done with, or give the collection that holds "
                          "them a limit. If a cache is only filling, this will level off.";
}

static Finding *report(Explainer *explainer, const Series *series, Leak leak, Trend heap) {
    Retainer retainer = find_retainer(explainer, series, leak.method);
    bool has_path = retainer.field.field.size;
    bool are_alive = has_path ? retainer.bytes >= leak.bytes / 2 || series->key.rank
                              : has_collected(explainer, "full") || has_collected(explainer, "collection");
    /* A small gain can be turnover that the noise in the heap's level hides. */
    bool is_growth = leak.severity == SEVERITY_PROBLEM || heap.is_steady;
    if (!are_alive && (has_path || !floods_old_generation(explainer, series, leak))) {
        leak.severity = SEVERITY_HINT;
    }
    Finding *finding = leak_report(explainer, series, leak, "The heap", are_alive && is_growth);
    if (has_path) {
        finding_add_evidence(finding, "The search for roots found %s of it, held through the %s %s.%s.",
                             size_text(retainer.bytes).text,
                             retainer.field.kind == LINK_FIELD ? "field" : "static field",
                             name_of_text(retainer.field.class).text, name_of_text(retainer.field.field).text);
    } else {
        finding_add_evidence(finding, "Record with --live --roots to see what holds it.");
    }
    finding->view.chart = "heap";
    finding->advice = advice_for(are_alive, is_growth);
    return finding;
}

typedef struct {
    uint64_t bytes, objects;
    unsigned quarters; /* a bit for each quarter of the period in which some were allocated */
    uint64_t period;
} Survivors;

/* The period ends with the youngest survivor, as what came after the last collection is in no snapshot. */
static void add_survivors(Explainer *explainer, const ProcessHeap *heap, uint32_t method, Survivors *found) {
    uint64_t start = profile_time_range(explainer->profile).start, end = start;
    BUFFER_FOR_EACH(const LiveObject, object, &heap->latest_objects) {
        end = MAX(end, object->allocated);
    }
    BUFFER_FOR_EACH(const LiveObject, object, &heap->latest_objects) {
        if (object->allocated >= start && blame_of(explainer, object->stack).method == method) {
            found->quarters |= 1u << quarter_of(object->allocated, (TimeRange){start, end});
            found->bytes += object->bytes;
            found->objects += object->count;
            found->period = MAX(found->period, end - start);
        }
    }
}

static Survivors survivors_of(Explainer *explainer, const Series *series, uint32_t method) {
    const Heaps *heaps = &explainer->profile->heaps;
    Survivors found = {0};
    for (size_t i = 0; i < heaps_count(heaps); i++) {
        if (series_key_equals(heaps_at(heaps, i)->latest.series, series->key)) {
            add_survivors(explainer, heaps_at(heaps, i), method, &found);
        }
    }
    return found;
}

/* One snapshot shows a leak too: objects from every quarter of the recording are still alive. Only some
 * writers say how much each of them stands for. */
static void judge_ages(Explainer *explainer, const Series *series, Trend heap) {
    Ranking ranking = rank_methods(explainer, (RankingQuery){.series = series});
    uint32_t method = ranking.top->method;
    Survivors survivors = method ? survivors_of(explainer, series, method) : (Survivors){0};
    uint64_t gain =
        count_events(explainer, "jplumb.Census") ? survivors.bytes : MAX(survivors.bytes, steady_gain(heap));
    bool is_exact = has_collected(explainer, "full"); /* and so the heap's level tells turnover from growth */
    Leak leak = {method, gain, survivors.period, survivors.bytes,
                 .severity = gain >= 4 * LARGE_LEAK && is_exact ? SEVERITY_PROBLEM : SEVERITY_HINT};
    if (survivors.quarters == (1u << QUARTERS) - 1 && survivors.objects >= ENOUGH_OBJECTS &&
        survivors.period >= explainer->duration / 2 && gain >= LARGE_LEAK &&
        is_from_one_place(explainer, series, method) && !is_turnover(explainer, heap, leak)) {
        finding_add_evidence(report(explainer, series, leak, heap),
                             "%s of its sampled objects are alive, from every quarter of the recording.",
                             quantity_grouped(survivors.objects).text);
    }
}

static void judge_whole_heap(Explainer *explainer, const Series *series, Trend heap) {
    if (!reaches(steady_gain(heap), heap.first, (Threshold){16 * MEGABYTE, 10})) {
        return;
    }
    Ranking ranking = rank_methods(explainer, (RankingQuery){.series = series});
    Finding *finding = finding_add(explainer, SEVERITY_HINT, "More of the heap survives each collection");
    finding_cost_growth(explainer, finding, steady_gain(heap), heap.period);
    finding_add_evidence(finding, "Its lowest level rose in each quarter of the recording, from %s to %s.",
                         size_text(heap.first).text, size_text(heap.last).text);
    if (ranking.top->samples >= ENOUGH_OBJECTS && ranking.top->total >= ranking.total / 2) {
        finding_blame(explainer, finding, ranking.top, series);
        finding_add_evidence(finding, "%s of the sampled live objects' bytes were allocated%s.",
                             share_text(ranking.top->total, ranking.total).text,
                             in_method(explainer, ranking.top->method).text);
    }
    finding->view.chart = "heap";
    finding->advice = "That is normal while a program starts or fills a cache, and until the old generation is "
                      "collected. If it goes on, record for some minutes with --live --roots.";
}

void judge_heap_leaks(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_LIVE);
    LeakList leaks = leak_list_find(explainer, series);
    Trend heap = heap_trend(explainer);
    for (size_t i = 0; i < leaks.count; i++) {
        if (!is_turnover(explainer, heap, leaks.all[i])) {
            finding_add_evidence(report(explainer, series, leaks.all[i], heap),
                                 "It rose in each quarter of %zu snapshots.", leaks.snapshots);
        }
    }
    if (series && !explainer->has_spoken) {
        judge_ages(explainer, series, heap);
    }
    if (!explainer->has_spoken) {
        judge_whole_heap(explainer, series, heap);
    }
    size_t levels =
        events_of(explainer, "jdk.GCHeapSummary").count / 2 + events_of(explainer, "jplumb.Census").count;
    if (!explainer->has_spoken && (levels < 2 * QUARTERS || heap.period < explainer->duration / 3)) {
        bool has_data = levels || series || explainer->profile->summary.kind_ledgers.of[KIND_LIVE].is_enabled;
        cannot_judge(explainer,
                     !has_data ? "It does not follow live objects. Record for some minutes with --live."
                     : has_several_jvms(explainer) ? several_jvms
                                                   : "It has too few collections. Record for longer.");
    }
}
