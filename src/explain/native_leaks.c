/* Native memory that keeps growing. */
#include "explain/leak_sites.h"

void judge_native_leaks(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_NATIVE_LEAK);
    LeakList leaks = leak_list_find(explainer, series);
    for (size_t i = 0; i < leaks.count; i++) {
        Finding *finding = leak_report(explainer, series, leaks.all[i], "Native memory", true);
        finding_add_evidence(finding, "It rose in each quarter of %zu snapshots.", leaks.snapshots);
        finding->view.chart = "resident";
        finding->advice = "Close what this method opens, with try-with-resources or by calling end, close or "
                          "free. If a cache is only filling, this will level off.";
    }
    if (!leaks.count && leaks.snapshots < LEAK_PERIODS) {
        cannot_judge(explainer, series ? "It has too few snapshots of native memory. Record for longer."
                                       : "It does not follow native memory. Record with --nativemem.");
    }
}
