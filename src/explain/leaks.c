/* Memory that keeps growing, in the heap and outside it.
 *
 * A program that builds something up grows too, but in many places. So it takes one method with a large part
 * of the growth to make a problem. */
#include "analysis/retainers.h"
#include "explain/rule.h"
#include "profile/root_chain.h"

enum { MOST_LEAKS = 3, ENOUGH_OBJECTS = 8 };

#define LARGE_LEAK (8 * MEGABYTE)

static const char heap_advice[] =
    "Remove these objects once they are done with, or give the collection that holds them a limit. If a cache "
    "is only filling, this will level off. Record with --live --roots to see what holds them.";
static const char native_advice[] =
    "Close what this method opens, with try-with-resources or by calling end, close or free. If a cache is "
    "only filling, this will level off.";

/* One call of a library can stand for all that the library builds, so the method that allocates must tell. */
static bool is_from_one_place(Explainer *explainer, const Series *series, uint32_t method) {
    Ranking places = rank_methods(explainer, (RankingQuery){series, is_blamed, &method, .by_innermost = true});
    return reaches(places.top->total, total_of(series, series->sum), (Threshold){1, 25});
}

/* Names the innermost field on the heaviest path from a root. */
static void describe_retainer(Explainer *explainer, const Series *series, uint32_t method, Finding *finding) {
    Retainers retainers = retainers_find(explainer->profile, series, &(Leaks){0});
    const RetainedSite *site = BUFFER_ITEMS(&retainers.sites, RetainedSite);
    size_t left = BUFFER_COUNT(&retainers.sites, RetainedSite);
    for (; left && (site->site.method != method || !site->path_count); left--) {
        site++;
    }
    Text chain = profile_string(explainer->profile, left ? site->paths->references : 0);
    ChainLink field = {.field = {"", 0}};
    for (ChainLink link; chain_next(&chain, &link);) {
        field = link.kind <= LINK_THREAD_LOCAL && link.field.size &&
                        (link.kind != LINK_FIELD || !field.field.size || field.kind == LINK_FIELD)
                    ? link
                    : field;
    }
    if (field.field.size) {
        finding_add_evidence(finding, "They are held through the %s %s.%s.",
                             field.kind == LINK_FIELD ? "field" : "static field",
                             name_of_text(field.class).text, name_of_text(field.field).text);
    }
    explainer->result->failed |= retainers.sites.failed;
    buffer_free(&retainers.sites);
}

static Finding *report_site(Explainer *explainer, const Series *series, uint32_t method, Severity severity) {
    bool is_native = series->key.kind == KIND_NATIVE_LEAK;
    Ranking ranking =
        rank_methods(explainer, (RankingQuery){series, is_blamed, &method, .by_label = !is_native});
    MethodSum sum = *ranking.top;
    sum.method = method;
    Finding *finding =
        finding_add(explainer, severity, "%s keeps growing with what %s allocates",
                    is_native ? "Native memory" : "The heap", short_name_of(explainer, method).text);
    finding_blame(explainer, finding, &sum, series);
    if (sum.label) {
        finding_add_evidence(finding, "The objects are mostly of the class %s.",
                             name_of(explainer, sum.label).text);
    }
    if (sum.callee) {
        finding_add_evidence(finding, "They are allocated in the call of %s.",
                             name_of(explainer, sum.callee).text);
    }
    if (!is_native) {
        describe_retainer(explainer, series, method, finding);
    }
    finding->view.chart = is_native ? "resident" : "heap";
    finding->advice = is_native ? native_advice : heap_advice;
    return finding;
}

static void set_growth(Finding *finding, uint64_t gain, uint64_t period, uint64_t in_use) {
    Message words;
    message_set(&words, "more in %s, or %s a minute", time_text(period).text,
                size_text(per_minute(gain, period)).text);
    finding_cost_bytes(finding, gain, in_use, words.text);
}

/* From snapshot to snapshot. A method's sites are added up, as its objects often hold each other. */
static Leaks judge_snapshots(Explainer *explainer, const Series *series) {
    Leaks leaks = leaks_find(explainer->profile, series);
    GrowingSite *sites = BUFFER_ITEMS(&leaks.sites, GrowingSite);
    size_t count = BUFFER_COUNT(&leaks.sites, GrowingSite);
    for (size_t i = 0, shown = 0; i < count && shown < MOST_LEAKS; i++) {
        GrowingSite sum = sites[i];
        for (size_t k = i + 1; sum.gain && k < count; k++) {
            if (sites[k].site.method == sum.site.method) {
                sum.gain += sites[k].gain;
                sum.bytes += sites[k].bytes;
                sites[k].gain = 0;
            }
        }
        /* The JVM's own threads fill their caches for a long time, and so does a library that is starting. */
        bool is_java = blame_of(explainer, sum.site.stack).has_java;
        bool is_one_place = sum.gain && is_from_one_place(explainer, series, sum.site.method);
        if (!reaches(sum.gain, series->sum.total,
                     (Threshold){is_java && is_one_place ? 2 * MEGABYTE : 32 * MEGABYTE, 5})) {
            continue;
        }
        bool is_large = is_one_place && sum.gain >= LARGE_LEAK && is_java;
        Finding *finding =
            report_site(explainer, series, sum.site.method, is_large ? SEVERITY_PROBLEM : SEVERITY_HINT);
        set_growth(finding, sum.gain, sum.period,
                   MAX(leaks.heap_used, explainer->profile->summary.most_resident));
        finding_add_evidence(finding, "It holds %s now, and rose in each quarter of %zu snapshots.",
                             size_text(sum.bytes).text, leaks.snapshots);
        shown++;
    }
    explainer->result->failed |= leaks.sites.failed;
    buffer_free(&leaks.sites);
    return leaks;
}

/* Of the heap after each collection, or else of its readings, if collections have cut each quarter's down. */
static Rise heap_rise(Explainer *explainer) {
    Events summaries = events_of(explainer, "jdk.GCHeapSummary");
    Buffer points = {0};
    for (size_t i = 0; i < summaries.count; i++) {
        EventPoint point = {event_table_row(summaries.table, i).time.start,
                            events_number(summaries, i, "heapUsed")};
        buffer_append(&points, &point,
                      text_is(events_text(summaries, i, "when"), "After GC") ? sizeof point : 0);
    }
    if (!summaries.count && events_of(explainer, "jdk.GCPhasePause").count >= 4 * QUARTERS) {
        events_points(events_of(explainer, "jdk.GCHeapMemoryUsage"), "used", &points);
    }
    return rise_of(explainer, &points);
}

typedef struct {
    uint64_t bytes, objects;
    unsigned quarters; /* a bit for each quarter of the period in which some were allocated */
    uint64_t period;
} Survivors;

#define FOR_EACH_SURVIVOR(object, heap)                                                                        \
    for (const LiveObject *(object) = BUFFER_ITEMS(&(heap)->latest_objects, LiveObject);                       \
         (object) && (object) < BUFFER_ITEMS(&(heap)->latest_objects, LiveObject) +                            \
                                    BUFFER_COUNT(&(heap)->latest_objects, LiveObject);                         \
         (object)++)

/* The period ends with the youngest survivor, as what came after the last collection is in no snapshot. */
static void add_survivors(Explainer *explainer, const ProcessHeap *heap, uint32_t method, Survivors *found) {
    uint64_t start = profile_time_range(explainer->profile).start, end = start;
    FOR_EACH_SURVIVOR(object, heap) {
        end = MAX(end, object->allocated);
    }
    FOR_EACH_SURVIVOR(object, heap) {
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

/* One snapshot shows a leak too: objects from every quarter of the recording are still alive. Only a full
 * collection makes sure that they are no garbage that was promoted. */
static void judge_ages(Explainer *explainer, const Series *series, Rise rise) {
    Ranking ranking = rank_methods(explainer, (RankingQuery){.series = series});
    uint32_t method = ranking.top->method;
    Survivors survivors = method ? survivors_of(explainer, series, method) : (Survivors){0};
    bool is_weighed = series->key.rank != series_key_of("jdk.OldObjectSample").rank;
    uint64_t gain = is_weighed ? survivors.bytes : MAX(survivors.bytes, rise.last - rise.first);
    if (survivors.quarters != (1u << QUARTERS) - 1 || survivors.objects < ENOUGH_OBJECTS ||
        survivors.period < explainer->duration / 2 || !is_from_one_place(explainer, series, method) ||
        gain < LARGE_LEAK) {
        return;
    }
    bool was_full = false;
    for (size_t i = 0; i < BUFFER_COUNT(&explainer->profile->pauses.all, JvmPause); i++) {
        const JvmPause *pause = BUFFER_ITEMS(&explainer->profile->pauses.all, JvmPause) + i;
        was_full |= text_starts_with(profile_string(explainer->profile, pause->reason), "full") &&
                    pause->range.end >= profile_time_range(explainer->profile).end - explainer->duration / 2;
    }
    Finding *finding = report_site(explainer, series, method,
                                   was_full && gain >= 4 * LARGE_LEAK ? SEVERITY_PROBLEM : SEVERITY_HINT);
    set_growth(finding, gain, survivors.period, MAX(explainer->profile->summary.most_resident, gain));
    finding_add_evidence(finding, "%s of its sampled objects are alive, from every quarter of the recording.",
                         quantity_grouped(survivors.objects).text);
}

void judge_heap_leaks(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_LIVE);
    Leaks leaks = series ? judge_snapshots(explainer, series) : (Leaks){0};
    Rise rise = heap_rise(explainer);
    if (series && !explainer->has_spoken) {
        judge_ages(explainer, series, rise);
    }
    if (!explainer->has_spoken && reaches(rise.last - rise.first, rise.first, (Threshold){16 * MEGABYTE, 10})) {
        Finding *finding = finding_add(explainer, SEVERITY_HINT, "More of the heap survives each collection");
        set_growth(finding, rise.last - rise.first, rise.period,
                   MAX(rise.last, explainer->profile->summary.most_resident));
        finding_add_evidence(finding, "Its lowest level rose in each quarter of the recording, from %s to %s.",
                             size_text(rise.first).text, size_text(rise.last).text);
        finding->view.chart = "heap";
        finding->advice = "That is normal while a program starts or fills a cache. If it goes on, record for "
                          "some minutes with --live --roots.";
    }
    bool has_levels = events_of(explainer, "jdk.GCHeapSummary").count >= 8 * QUARTERS;
    bool has_sites = leaks.snapshots >= LEAK_PERIODS && leaks.has_enough_objects;
    bool has_no_survivors =
        !series && heaps_latest(&explainer->profile->heaps, series_key_of("profiler.LiveObject")).time;
    bool is_small = series && leaks.snapshots >= LEAK_PERIODS && series->sum.total < LARGE_LEAK;
    if (!explainer->has_spoken && !has_levels && !has_sites && !has_no_survivors && !is_small) {
        cannot_judge(explainer, series || explainer->profile->summary.kind_ledgers.of[KIND_LIVE].is_enabled
                                    ? "It has too few collections or sampled objects. Record for longer."
                                    : "It does not follow live objects. Record for some minutes with --live.");
    }
}

void judge_native_leaks(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_NATIVE_LEAK);
    Leaks leaks = series ? judge_snapshots(explainer, series) : (Leaks){0};
    if (!explainer->has_spoken && leaks.snapshots < LEAK_PERIODS) {
        cannot_judge(explainer, series ? "It has too few snapshots of native memory. Record for longer."
                                       : "It does not follow native memory. Record with --nativemem.");
    }
}
