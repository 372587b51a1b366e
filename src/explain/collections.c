/* Garbage collections: those that were asked for, and those that allocation made necessary. */
#include "explain/frames.h"
#include "explain/pause_sums.h"
#include "explain/slow_routes.h"

static const char asking_frames[] = "java.lang.Runtime.gc java.lang.System.gc ";
static const char stalls[] =
    "ZPageAllocator::alloc_page_stall XPageAllocator::alloc_page_stall "
    "ShenandoahControlThread::handle_alloc_failure ShenandoahController::handle_alloc_failure ";
static const char collector_threads[] =
    "GC~Thread GC~task Gang~worker G1~ ZWorker XWorker ZDriver XDriver Shenandoah CMS~ ";

static uint64_t asked_by_program(const JvmPause *pause, Text reason) {
    return text_contains(reason, "System.gc") ? time_at_safepoint(pause) : 0;
}

static uint64_t asked_by_tool(const JvmPause *pause, Text reason) {
    return is_explicit_collection(reason) && !asked_by_program(pause, reason) ? time_at_safepoint(pause) : 0;
}

static uint64_t needed(const JvmPause *pause, Text reason) {
    return text_contains(reason, "collection") && !is_explicit_collection(reason) ? time_at_safepoint(pause)
                                                                                  : 0;
}

static uint64_t needed_full(const JvmPause *pause, Text reason) {
    return text_starts_with(reason, "full") ? needed(pause, reason) : 0;
}

/* The caller sleeps during the collection, so CPU samples seldom have it. */
static MethodSum find_caller(Explainer *explainer, const PauseSum *sum, const Series **series) {
    static const KindId kinds[] = {KIND_WALL, KIND_CPU};
    Events calls = events_of(explainer, "jdk.SystemGC");
    uint32_t stack = sum->caller_stack;
    for (size_t i = 0; !stack && i < calls.count; i++) {
        stack = event_table_row(calls.table, i).stack;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        *series = series_of(explainer, kinds[i]);
        Ranking ranking = rank_methods(explainer, (RankingQuery){*series, has_frame, .context = asking_frames});
        if (ranking.count) {
            return *ranking.top;
        }
    }
    *series = NULL;
    return (MethodSum){blame_of(explainer, stack).method, .stack = stack};
}

static void judge_calls(Explainer *explainer) {
    PauseSum sum = sum_pauses(explainer, asked_by_program);
    Severity severity = grade(sum.total, explainer->duration, (Threshold){10 * MILLISECOND, 0},
                              (Threshold){sum.count >= 3 ? 300 * MILLISECOND : UINT64_MAX,
                                          sum.total / MAX(sum.count, 1) >= 100 * MILLISECOND ? 0 : 2});
    if (!sum.count ||
        (severity = slow_routes_grade(explainer, severity, ROUTE_EXPLICIT_GC, 0)) == SEVERITY_FINE) {
        return;
    }
    const Series *series;
    MethodSum caller = find_caller(explainer, &sum, &series);
    Finding *finding = finding_add(explainer, severity, "System.gc()%s stops all threads",
                                   in_method(explainer, caller.method).text);
    finding_cost_time(explainer, finding, sum.total, "of pauses");
    finding_blame(explainer, finding, &caller, series);
    describe_pauses(finding, &sum, "such collection");
    if (!caller.method) {
        finding_add_evidence(finding, "No sample has the caller. Record with --wall to see it.");
    }
    slow_routes_report(explainer, finding, ROUTE_EXPLICIT_GC, 0);
    finding->advice = "Remove the call. If it is a library's, start the JVM with "
                      "-XX:+ExplicitGCInvokesConcurrent or -XX:+DisableExplicitGC.";
}

void judge_explicit_collections(Explainer *explainer) {
    judge_calls(explainer);
    PauseSum sum = sum_pauses(explainer, asked_by_tool);
    if (sum.total >= 10 * MILLISECOND) {
        Finding *finding = finding_add(explainer, SEVERITY_HINT, "A tool has asked for full collections");
        finding_cost_time(explainer, finding, sum.total, "of pauses");
        describe_pauses(finding, &sum, "such collection");
        finding_add_evidence(finding, "The JVM calls it a %s.", name_of(explainer, sum.reason).text);
        slow_routes_report(explainer, finding, ROUTE_EXPLICIT_GC, 0);
        finding->advice = "Heap dumps, class histograms and the JDK recorder's heap statistics do this. Keep "
                          "them away from a service that takes traffic.";
    }
}

/* Whether even the emptiest reading of the recording's last quarter is near the heap's limit. */
static bool describe_full_heap(Explainer *explainer, Finding *finding) {
    Events usage = events_of(explainer, "jdk.GCHeapMemoryUsage");
    uint64_t least = UINT64_MAX, limit = 0;
    for (size_t i = usage.count * 3 / 4; i < usage.count; i++) {
        least = MIN(least, whole_number(events_number(usage, i, "used")));
        limit = whole_number(events_number(usage, i, "max"));
    }
    bool is_full = limit && reaches(least, limit, (Threshold){1, 80});
    if (is_full) {
        finding_add_evidence(finding, "The heap stays nearly full: at least %s of its %s are in use.",
                             size_text(least).text, size_text(limit).text);
    }
    return is_full;
}

static void blame_allocation(Explainer *explainer, Finding *finding) {
    const Series *allocation = series_of(explainer, KIND_ALLOC);
    Ranking ranking = rank_methods(explainer, (RankingQuery){.series = allocation});
    if (!ranking.count) {
        finding_add_evidence(finding, "Record with --alloc to see what fills the heap.");
        return;
    }
    finding_add_evidence(finding, "The program allocates %s a second, and %s of that%s.",
                         size_text(per_second(explainer, ranking.total)).text,
                         share_text(ranking.top->total, ranking.total).text,
                         ranking.top->method ? in_method(explainer, ranking.top->method).text
                                             : " has no stack");
    if (ranking.top->total >= ranking.total / 5) {
        finding_blame(explainer, finding, ranking.top, allocation);
    }
}

static void judge_pauses(Explainer *explainer) {
    PauseSum all = sum_pauses(explainer, needed), full = sum_pauses(explainer, needed_full);
    uint64_t duration = explainer->duration;
    Severity severity =
        MIN(grade(all.total, duration, (Threshold){100 * MILLISECOND, 3}, (Threshold){SECOND, 30}),
            grade(full.total, duration, (Threshold){10 * MILLISECOND, 0},
                  (Threshold){full.count >= 5 ? 500 * MILLISECOND : UINT64_MAX, 15}));
    severity =
        MIN(severity, grade(all.longest, 0, (Threshold){200 * MILLISECOND, 0}, (Threshold){2 * SECOND, 0}));
    if ((severity = slow_routes_grade(explainer, severity, ROUTE_GC, 0)) == SEVERITY_FINE) {
        return;
    }
    const char *which = full.total > all.total / 2 ? "Full collections" : "Collections";
    Finding *finding = all.total >= duration / 100
                           ? finding_add(explainer, severity, "%s stop all threads for %s of the time", which,
                                         share_text(all.total, duration).text)
                           : finding_add(explainer, severity, "%s stop all threads for up to %s", which,
                                         time_text(all.longest).text);
    finding_cost_time(explainer, finding, all.total, "of pauses");
    describe_pauses(finding, &all, "pause");
    if (full.count) {
        finding_add_evidence(finding, "%s went to %s full collection%s. The longest was a %s.",
                             time_text(full.total).text, quantity_grouped(full.count).text, plural(full.count),
                             name_of(explainer, full.reason).text);
    }
    bool is_full = describe_full_heap(explainer, finding);
    blame_allocation(explainer, finding);
    slow_routes_report(explainer, finding, ROUTE_GC, 0);
    finding->advice =
        is_full ? "Raise -Xmx, or keep less alive. Record with --live --roots to see what holds the heap."
        : text_contains(profile_string(explainer->profile, all.reason), "Metadata")
            ? "The loading of classes sets these off. Raise -XX:MetaspaceSize."
            : "Allocate less, or give the heap more room with -Xms and -Xmx. If the length of a pause matters "
              "more than their sum, try -XX:+UseZGC.";
}

/* The JDK's recorder has an event for these, which is a row in alarms.c. */
static void judge_stalls(Explainer *explainer) {
    const Series *wall = series_of(explainer, KIND_WALL);
    Ranking ranking = rank_methods(explainer, (RankingQuery){wall, has_frame, .context = stalls});
    Severity severity = grade(ranking.total, explainer->duration, (Threshold){100 * MILLISECOND, 0},
                              (Threshold){500 * MILLISECOND, 2});
    if (severity != SEVERITY_FINE && !events_of(explainer, "jdk.ZAllocationStall").count) {
        Finding *finding = finding_add(explainer, severity, "Threads wait for the collector to free memory%s",
                                       in_method(explainer, ranking.top->method).text);
        finding->rule = "gc_stall";
        finding_cost_time(explainer, finding, ranking.total, "of waiting");
        finding_blame(explainer, finding, ranking.top, wall);
        finding_add_evidence(finding, "%s samples are in an allocation stall.",
                             quantity_grouped(ranking.samples).text);
        finding->view.chart = "heap";
        finding->advice = "The heap fills faster than the collector can free it. Raise -Xmx, or allocate less.";
    }
}

/* A concurrent collector hardly pauses, but it takes cores. */
static void judge_collector_cpu(Explainer *explainer) {
    uint64_t time = cpu_of_threads(explainer, collector_threads);
    if (!explainer->has_spoken && reaches(time, explainer->result->cpu_total, (Threshold){SECOND, 25}) &&
        sum_pauses(explainer, asked_by_program).total < time / 8) {
        Finding *finding = finding_add(explainer,
                                       reaches(time, explainer->result->cpu_total, (Threshold){2 * SECOND, 70})
                                           ? SEVERITY_PROBLEM
                                           : SEVERITY_HINT,
                                       "The garbage collector takes %s of the CPU time",
                                       share_text(time, explainer->result->cpu_total).text);
        finding_cost_cpu(explainer, finding, time);
        blame_allocation(explainer, finding);
        finding->view.chart = "heap";
        finding->advice = "Allocate less, or give the heap more room with -Xmx.";
    }
}

/* The JDK measures these times in ticks of 10 ms, so a difference of one tick says nothing. */
static void judge_starved_collector(Explainer *explainer) {
    Events times = events_of(explainer, "jdk.GCCPUTime");
    uint64_t lost = 0, count = 0;
    for (size_t i = 0; i < times.count; i++) {
        uint64_t off_cpu =
            whole_number(events_number(times, i, "realTime") - events_number(times, i, "userTime") -
                         events_number(times, i, "systemTime"));
        lost += off_cpu >= 15 * MILLISECOND ? off_cpu : 0;
        count += off_cpu >= 15 * MILLISECOND;
    }
    if (lost >= 50 * MILLISECOND) {
        Finding *finding =
            finding_add(explainer, SEVERITY_HINT, "The collector's threads had to wait for a core");
        finding->rule = "gc_starved";
        finding_cost_time(explainer, finding, lost, "of pauses");
        finding_add_evidence(finding, "%s of %s collections lasted longer than the CPU time that they got.",
                             quantity_grouped(count).text, quantity_grouped(times.count).text);
        finding->view.chart = "pauses";
        finding->advice = "Look for other busy processes, a CPU quota or swapping, or lower "
                          "-XX:ParallelGCThreads.";
    }
}

void judge_collections(Explainer *explainer) {
    judge_pauses(explainer);
    judge_stalls(explainer);
    judge_collector_cpu(explainer);
    judge_starved_collector(explainer);
    if (!explainer->has_spoken && require_pauses(explainer)) {
        /* Then it would be wrong to say that collections take little time. */
        explainer->has_spoken = sum_pauses(explainer, asked_by_program).total >= 10 * MILLISECOND;
    }
}
