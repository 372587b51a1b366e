#include "explain/pause_sums.h"

PauseSum sum_pauses(const Explainer *explainer, PausePart part) {
    const Buffer *pauses = &explainer->profile->pauses.all;
    PauseSum sum = {0};
    for (size_t i = 0; i < BUFFER_COUNT(pauses, JvmPause); i++) {
        const JvmPause *pause = BUFFER_ITEMS(pauses, JvmPause) + i;
        uint64_t time = part(pause, profile_string(explainer->profile, pause->reason));
        uint64_t each = time / MAX(pause->safepoints, 1);
        if (time && pause->caller_stack && (each > sum.longest || !sum.caller_stack)) {
            sum.caller_stack = pause->caller_stack;
        }
        sum.reason = each > sum.longest ? pause->reason : sum.reason;
        sum.longest = MAX(sum.longest, each);
        sum.count += time ? pause->safepoints : 0;
        sum.total += time;
    }
    return sum;
}

/* Each of our recordings, and of the JDK's, has one of these events even if nothing has paused. */
bool require_pauses(Explainer *explainer) {
    bool has_pauses = explainer->profile->pauses.all.size || count_events(explainer, "jplumb.MemoryLedger") ||
                      has_jdk_events(explainer);
    if (!has_pauses) {
        cannot_judge(explainer, "Its writer does not record the JVM's pauses. jplumb and the JDK do.");
    }
    return has_pauses;
}

void describe_pauses(Finding *finding, const PauseSum *sum, const char *noun) {
    if (sum->count == 1) {
        finding_add_evidence(finding, "There was one %s, of %s.", noun, time_text(sum->longest).text);
    } else {
        finding_add_evidence(finding, "There were %s %ss, and the longest took %s.",
                             quantity_grouped(sum->count).text, noun, time_text(sum->longest).text);
    }
    finding->view.chart = "pauses";
}
