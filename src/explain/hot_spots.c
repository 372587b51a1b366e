/* The application's methods that take much of the CPU time. Any busy program has some, so they are hints. */
#include <inttypes.h>

#include "explain/rule.h"

enum { MOST_HOT_SPOTS = 3, ENOUGH_SAMPLES = 20 };

const char too_few_cpu_samples[] =
    "It has too few CPU samples of Java code. Record for longer, or with -i 1ms.";

bool has_enough_cpu_samples(const Explainer *explainer) {
    return explainer->java_samples >= ENOUGH_SAMPLES;
}

static void describe_inside(Explainer *explainer, const MethodSum *sum, Finding *finding) {
    MethodParts parts = method_parts_of(explainer, explainer->result->cpu, sum->method);
    if (parts.line && parts.line_total >= sum->total / 4) {
        finding_add_evidence(finding, "Line %" PRIu32 " has %s of that.", parts.line,
                             share_text(parts.line_total, sum->total).text);
    }
    if (parts.callee && parts.callee_total >= sum->total / 4) {
        finding_add_evidence(finding, "%s is in its calls of %s.",
                             share_text(parts.callee_total, sum->total).text,
                             name_of(explainer, parts.callee).text);
    }
}

void judge_hot_spots(Explainer *explainer) {
    if (!has_enough_cpu_samples(explainer)) {
        cannot_judge(explainer, too_few_cpu_samples);
        return;
    }
    const Buffer *methods = &explainer->result->hot_methods;
    for (size_t i = 0; i < MIN(BUFFER_COUNT(methods, MethodSum), MOST_HOT_SPOTS); i++) {
        const MethodSum *sum = BUFFER_ITEMS(methods, MethodSum) + i;
        if (sum->samples < ENOUGH_SAMPLES ||
            !reaches(sum->total, explainer->java_cpu, (Threshold){100 * MILLISECOND, 10}) ||
            finding_of_cpu_in(explainer, sum->method)) {
            continue;
        }
        Finding *finding = finding_add(explainer, SEVERITY_HINT, "%s takes %s of Java code's CPU time",
                                       short_name_of(explainer, sum->method).text,
                                       share_text(sum->total, explainer->java_cpu).text);
        finding_cost_cpu(explainer, finding, sum->total);
        finding_blame(explainer, finding, sum, explainer->result->cpu);
        finding_add_evidence(finding, "It is the innermost method of yours in %s samples.",
                             quantity_grouped(sum->samples).text);
        describe_inside(explainer, sum, finding);
        finding->advice = "To save CPU time, start here: call it less often, cache its results, or look for "
                          "a better algorithm.";
    }
}
