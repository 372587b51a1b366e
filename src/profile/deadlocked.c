#include "profile/deadlocked.h"

#include "base/min_max.h"

DeadlockedThread *deadlocked_find(const DeadlockedThreads *deadlocked, uint64_t identity) {
    uint64_t position = table_get(&deadlocked->positions, identity);
    return position ? BUFFER_ITEMS(&deadlocked->threads, DeadlockedThread) + position - 1 : NULL;
}

bool deadlocked_add(DeadlockedThreads *deadlocked, DeadlockedThread report) {
    DeadlockedThread *earlier = deadlocked_find(deadlocked, report.identity);
    if (earlier) {
        earlier->since = MIN(earlier->since, report.since);
        earlier->last_seen = MAX(earlier->last_seen, report.last_seen);
        return true;
    }
    buffer_append(&deadlocked->threads, &report, sizeof report);
    return !deadlocked->threads.failed && table_put(&deadlocked->positions, report.identity,
                                                    BUFFER_COUNT(&deadlocked->threads, DeadlockedThread));
}
