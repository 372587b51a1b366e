#include "profile/deadlocks.h"

#include "base/min_max.h"

static DeadlockedThread *members_of(const Profile *profile) {
    return BUFFER_ITEMS(&profile->summary.deadlocked, DeadlockedThread);
}

void deadlocks_add(Profile *profile, DeadlockedThread member) {
    Summary *summary = &profile->summary;
    uint64_t known = table_get(&summary->deadlocked_threads, member.identity);
    if (known) {
        DeadlockedThread *earlier = members_of(profile) + known - 1;
        earlier->since = MIN(earlier->since, member.since);
        earlier->last_seen = MAX(earlier->last_seen, member.last_seen);
        return;
    }
    buffer_append(&summary->deadlocked, &member, sizeof member);
    profile->failed |=
        summary->deadlocked.failed || !table_put(&summary->deadlocked_threads, member.identity,
                                                 BUFFER_COUNT(&summary->deadlocked, DeadlockedThread));
}

static int by_cycle(const void *left, const void *right, void *unused) {
    (void)unused;
    const DeadlockedThread *a = left, *b = right;
    return a->cycle != b->cycle ? (a->cycle < b->cycle ? -1 : 1)
                                : (a->thread > b->thread) - (a->thread < b->thread);
}

void deadlocks_finish(Profile *profile) {
    Summary *summary = &profile->summary;
    size_t count = BUFFER_COUNT(&summary->deadlocked, DeadlockedThread);
    buffer_sort(&summary->deadlocked, sizeof(DeadlockedThread), by_cycle, NULL);
    for (size_t i = 0; i < count; i++) {
        table_put(&summary->deadlocked_threads, members_of(profile)[i].identity, i + 1);
    }
    if (count) {
        warn(&profile->warnings, "%zu threads are deadlocked; `jplumb top --lock` names them", count);
    }
}

uint32_t deadlocks_holder_of(const Profile *profile, const DeadlockedThread *member) {
    uint64_t known = table_get(&profile->summary.deadlocked_threads, member->holder);
    return known ? members_of(profile)[known - 1].thread : 0;
}
