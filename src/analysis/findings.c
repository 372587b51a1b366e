#include "analysis/findings.h"

Findings findings_find(const Profile *profile, const Series *series) {
    KindId kind = series->key.kind;
    Findings findings = {.has_leaks =
                             series->kind->is_snapshot && heaps_latest(&profile->heaps, series->key).time,
                         .has_call_lengths = kind == KIND_TRACE && profile->detail.requests == REQUESTS_TIMED};
    if (findings.has_leaks) {
        findings.leaks = leaks_find(profile, series);
    }
    if (kind == KIND_LIVE) {
        findings.retainers = retainers_find(profile, series, &findings.leaks);
    }
    if (kind == KIND_LOCK || kind == KIND_HOLDERS) {
        findings.holders = holders_find(profile);
        deadlocks_find(profile, &findings.deadlocks);
    }
    return findings;
}

bool findings_free(Findings *findings) {
    bool failed = findings->leaks.sites.failed || findings->retainers.sites.failed ||
                  findings->holders.summaries.failed || findings->deadlocks.failed;
    buffer_free(&findings->leaks.sites);
    buffer_free(&findings->retainers.sites);
    holders_free(&findings->holders);
    buffer_free(&findings->deadlocks);
    return !failed;
}
