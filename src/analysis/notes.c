#include "analysis/notes.h"

Notes notes_find(const Profile *profile, const Series *series) {
    KindId kind = series->key.kind;
    Notes notes = {.has_leaks = series->kind->is_snapshot && heaps_latest(&profile->heaps, series->key).time,
                   .has_call_lengths = kind == KIND_TRACE && profile->detail.requests == REQUESTS_TIMED};
    if (notes.has_leaks) {
        notes.leaks = leaks_find(profile, series);
    }
    if (kind == KIND_LIVE) {
        notes.retainers = retainers_find(profile, series, &notes.leaks);
    }
    if (kind == KIND_LOCK || kind == KIND_HOLDERS) {
        notes.holders = holders_find(profile);
        deadlocks_find(profile, &notes.deadlocks);
    }
    return notes;
}

bool notes_free(Notes *notes) {
    bool failed = notes->leaks.sites.failed || notes->retainers.sites.failed ||
                  notes->holders.summaries.failed || notes->deadlocks.failed;
    buffer_free(&notes->leaks.sites);
    buffer_free(&notes->retainers.sites);
    holders_free(&notes->holders);
    buffer_free(&notes->deadlocks);
    return !failed;
}
