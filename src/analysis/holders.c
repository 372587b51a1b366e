#include "analysis/holders.h"

static int heaviest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const WaitSummary *a = left, *b = right;
    return a->total != b->total ? (a->total < b->total ? 1 : -1)
                                : (a->thread > b->thread) - (a->thread < b->thread);
}

LockHolders holders_find(const Profile *profile) {
    const Series *series = profile_series(profile, (SeriesKey){KIND_HOLDERS, 0});
    LockHolders holders = {.total = series->sum.total};
    app_methods_find(profile, series, true, &holders.methods);
    const MethodTotal *methods = BUFFER_ITEMS(&holders.methods, MethodTotal);
    for (size_t i = 0, count = BUFFER_COUNT(&holders.methods, MethodTotal); i < count;) {
        WaitSummary summary = {methods[i].thread, .methods = methods + i};
        for (; i < count && methods[i].thread == summary.thread; i++) {
            summary.total += methods[i].total;
            summary.method_count++;
        }
        buffer_append(&holders.summaries, &summary, sizeof summary);
    }
    buffer_sort(&holders.summaries, sizeof(WaitSummary), heaviest_first, NULL);
    holders.summaries.failed |= holders.methods.failed;
    return holders;
}

void holders_free(LockHolders *holders) {
    buffer_free(&holders->summaries);
    buffer_free(&holders->methods);
}
