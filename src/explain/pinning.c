/* Virtual threads that wait without leaving their carrier. */
#include "explain/frames.h"

static const char pinned_parks[] = "java.lang.VirtualThread.parkOnCarrierThread ";

static bool is_pinned(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return has_frame(explainer, stack, pinned_parks);
}

void judge_pinning(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_PINNED);
    Ranking ranking = series ? rank_methods(explainer, (RankingQuery){.series = series})
                             : rank_waits(explainer, is_pinned, &series);
    Severity severity = grade(ranking.top->total, explainer->duration, (Threshold){100 * MILLISECOND, 1},
                              (Threshold){SECOND, 25});
    if (severity != SEVERITY_FINE) {
        MethodSum sum = *ranking.top;
        sum.method = method_behind_sleep(explainer, sum.stack);
        Finding *finding = finding_add(explainer, severity, "Virtual threads block while pinned%s",
                                       in_method(explainer, sum.method).text);
        finding_cost_time(explainer, finding, sum.total, "of carrier threads' time");
        finding_blame(explainer, finding, &sum, series);
        finding_add_evidence(finding,
                             "A pinned thread keeps its carrier, and there is one carrier for each core.");
        if (sum.callee) {
            finding_add_evidence(finding, "They block in the call of %s.", name_of(explainer, sum.callee).text);
        }
        finding->advice = "Use a ReentrantLock in place of synchronized around this call, or move to JDK 24 or "
                          "later. There only native frames and class initializers pin a thread.";
    }
}
