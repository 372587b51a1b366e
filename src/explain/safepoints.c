/* Threads that are late for safepoints, and the pauses that are no collections. */
#include "explain/pause_sums.h"
#include "explain/slow_routes.h"

static uint64_t long_wait_to_reach(const JvmPause *pause, Text reason) {
    (void)reason;
    uint64_t time = pause->reached - pause->range.start;
    return time >= LONG_TIME_TO_REACH * MAX(pause->safepoints, 1) ? time : 0;
}

/* Profilers, and so jplumb too, redefine classes once as they start. */
static uint64_t other_operation(const JvmPause *pause, Text reason) {
    return text_contains(reason, "collection") || text_is(reason, "RedefineClasses") ? 0
                                                                                     : time_at_safepoint(pause);
}

/* The JDK's default settings leave out the safepoints that are reached within 10 ms. */
static bool may_lack_short_waits(const Explainer *explainer) {
    bool may_lack = !count_events(explainer, "jplumb.MemoryLedger");
    BUFFER_FOR_EACH(const JvmPause, pause, &explainer->profile->pauses.all) {
        bool is_short = pause->reached > pause->range.start && !long_wait_to_reach(pause, text_of(""));
        may_lack &= !pause->is_whole && !is_short;
    }
    return may_lack;
}

void judge_late_safepoints(Explainer *explainer) {
    if (!require_pauses(explainer)) {
        return;
    }
    PauseSum sum = sum_pauses(explainer, long_wait_to_reach);
    const Series *late = series_of(explainer, KIND_TTSP);
    Ranking ranking = rank_methods(explainer, (RankingQuery){.series = late});
    /* A thread that was late for lack of a core has few samples, and is not to blame. */
    bool is_running = ranking.top->samples >= 3 && ranking.top->total >= sum.total / 5;
    bool is_long = sum.longest >= 200 * MILLISECOND && sum.total >= 3 * sum.longest;
    Threshold problem = is_running ? (Threshold){300 * MILLISECOND, is_long ? 0 : 3} : (Threshold){SECOND, 10};
    Severity severity =
        MIN(grade(sum.total, explainer->duration, (Threshold){100 * MILLISECOND, 2}, problem),
            grade(sum.longest, 0, (Threshold){200 * MILLISECOND, 0}, (Threshold){2 * SECOND, 0}));
    if ((severity = slow_routes_grade(explainer, severity, ROUTE_LATE_SAFEPOINT, 0)) == SEVERITY_FINE) {
        if (may_lack_short_waits(explainer)) {
            cannot_judge(explainer,
                         "No long delay stands out, but the JDK leaves out short ones. Record with jplumb.");
        }
        return;
    }
    Finding *finding =
        finding_add(explainer, severity, "A thread%s is late for safepoints, and all others wait",
                    in_method(explainer, is_running ? ranking.top->method : 0).text);
    finding_cost_time(explainer, finding, sum.total, "of pauses");
    describe_pauses(finding, &sum, "such wait");
    if (is_running) {
        finding_blame(explainer, finding, ranking.top, late);
        finding_add_evidence(finding, "It has %s of the samples that were taken meanwhile.",
                             share_text(ranking.top->total, ranking.total).text);
    }
    if (sum.reason) {
        finding_add_evidence(finding, "The longest was for the operation %s.",
                             name_of(explainer, sum.reason).text);
    }
    slow_routes_report(explainer, finding, ROUTE_LATE_SAFEPOINT, 0);
    finding->advice = is_running
                          ? "A compiled loop with an int counter can lack a safepoint poll. Start the JVM with "
                            "-XX:+UseCountedLoopSafepoints -XX:LoopStripMiningIter=1000, or split the loop or "
                            "the array copy."
                          : "The samples don't show the late thread. It may run a long loop without a poll, "
                            "lack a core, or meet page faults. Record with jplumb's --ttsp -i 1ms.";
}

void judge_other_safepoints(Explainer *explainer) {
    PauseSum sum = sum_pauses(explainer, other_operation);
    Severity severity =
        MIN(grade(sum.total, explainer->duration, (Threshold){100 * MILLISECOND, 2}, (Threshold){SECOND, 10}),
            grade(sum.longest, 0, (Threshold){200 * MILLISECOND, 0}, (Threshold){2 * SECOND, 0}));
    if (severity == SEVERITY_FINE) {
        return;
    }
    MethodSum caller = {blame_of(explainer, sum.caller_stack).method, .stack = sum.caller_stack};
    Finding *finding = finding_add(explainer, slow_routes_grade(explainer, severity, ROUTE_OTHER_SAFEPOINT, 0),
                                   "The JVM stops all threads for %s%s",
                                   sum.reason ? name_of(explainer, sum.reason).text : "its own operations",
                                   in_method(explainer, caller.method).text);
    finding_cost_time(explainer, finding, sum.total, "of pauses");
    finding_blame(explainer, finding, &caller, series_of(explainer, KIND_WALL));
    describe_pauses(finding, &sum, "pause");
    slow_routes_report(explainer, finding, ROUTE_OTHER_SAFEPOINT, 0);
    finding->advice = "Thread dumps and other monitoring cause most of these, so ask for them less often. "
                      "`jplumb info` lists the pauses by their cause.";
}
