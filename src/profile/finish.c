/* The last step of loading, which needs all of the input. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "profile/culprits.h"
#include "profile/load.h"
#include "profile/ownership.h"
#include "profile/twin_spans.h"

static int by_start(const void *left, const void *right) {
    const TimeRange *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* The ledger's unsampled time is a remainder, so it includes sampling noise: each thread's first and last
 * intervals are only partly covered. */
static void warn_of_missing_cpu(Profile *profile) {
    const Summary *summary = &profile->summary;
    uint64_t process = summary->cpu_ledger.process;
    uint64_t lost = cpu_ledger_lost(&summary->cpu_ledger),
             unsampled = cpu_ledger_unsampled(&summary->cpu_ledger);
    double noise = 1.5 * (double)summary->interval * sqrt((double)summary->new_threads + 1);
    if (process && (double)lost + MAX((double)unsampled - noise, 0) > (double)process / 100) {
        warn(&profile->warnings,
             "%s of the CPU time is missing from the samples: %s lost and %s unsampled; `jplumb info` says "
             "where",
             quantity_share(lost + unsampled, process).text, quantity_share(lost, process).text,
             quantity_share(unsampled, process).text);
    }
}

static void warn_of_lost_weights(Profile *profile) {
    FOR_EACH_KIND(id) {
        const KindLedger *ledger = &profile->summary.kind_ledgers.of[id];
        uint64_t lost = kind_ledger_lost(ledger);
        if (lost > ledger->recorded / 99) {
            warn(&profile->warnings, "%s of %s was lost; `jplumb info` says why",
                 quantity_share(lost, lost + ledger->recorded).text, kind_table[id].ledger.subject);
        }
    }
}

static void warn_of_dropped_rows(Profile *profile) {
    for (size_t i = 0; i < BUFFER_COUNT(&profile->event_tables, EventTable); i++) {
        const EventTable *table = BUFFER_ITEMS(&profile->event_tables, EventTable) + i;
        if (table->dropped) {
            warn(&profile->warnings,
                 "only the first %zu of the %" PRIu64
                 " %s events are shown; use --from and --to for the others",
                 event_table_count(table), event_table_count(table) + table->dropped, table->query.type);
        }
    }
}

/* No hook can count the calls that go round it, but what they keep shows in the ledger. A smaller rest can be
 * the collector's tables, or the error of the estimates. */
static void warn_of_unseen_growth(Profile *profile) {
    enum { LEAST_MEGABYTES = 32, LEAST_PERCENT = 25 };
    Buffer chosen = {0};
    memory_facts_choose_readings(&profile->memory, &chosen);
    const MemoryReading *first = BUFFER_ITEMS(&chosen, MemoryReading);
    const MemoryReading *last = chosen.size ? first + BUFFER_COUNT(&chosen, MemoryReading) - 1 : NULL;
    if (last && last->tracks_native) {
        int64_t growth = (int64_t)last->resident - (int64_t)first->resident;
        int64_t unseen = MIN(memory_reading_unexplained(last) - memory_reading_unexplained(first), growth);
        if (unseen > MAX(LEAST_MEGABYTES * (int64_t)MEGABYTE, growth / 100 * LEAST_PERCENT)) {
            warn(&profile->warnings,
                 "resident memory grew by %s, and %s of that is unexplained, so the samples of native memory "
                 "may "
                 "miss a leak",
                 quantity_rounded(QUANTITY_SIZE, (uint64_t)growth).text,
                 quantity_rounded(QUANTITY_SIZE, (uint64_t)unseen).text);
        }
    }
    profile->failed |= chosen.failed;
    buffer_free(&chosen);
}

static void warn_of_native_memory(Profile *profile) {
    warn_of_unseen_growth(profile);
    for (uint32_t i = 1; i <= interner_count(&profile->memory.unseen); i++) {
        Text finding = interner_get(&profile->memory.unseen, i);
        warn(&profile->warnings, "the native memory of %.*s", (int)MIN(finding.size, 400), finding.data);
    }
    if (profile->memory.has_raw_samples) {
        warn(&profile->warnings, "async-profiler does not weigh its samples of native memory, so small blocks "
                                 "count for less than they should");
    }
    if (profile->free_join.held.size && !profile->free_join.has_frees) {
        warn(&profile->warnings,
             "the recording has no profiler.Free, as with 'nofree', so every block seems held");
    }
}

/* A live series is the latest snapshot of each process. Its timeline shows when the objects were allocated. */
static void add_live_objects(Profile *profile) {
    TimeRange range = profile_time_range(profile);
    for (size_t number = 0; number < heaps_count(&profile->heaps) && !profile->failed; number++) {
        const ProcessHeap *heap = heaps_at(&profile->heaps, number);
        Series *series = heap->latest_objects.size ? profile_add_series(profile, heap->latest.series) : NULL;
        for (size_t i = 0; series && i < BUFFER_COUNT(&heap->latest_objects, LiveObject); i++) {
            const LiveObject *object = BUFFER_ITEMS(&heap->latest_objects, LiveObject) + i;
            series->events++;
            if (object->stack) {
                profile_add_sample(profile, series, (Bucket){object->stack, object->thread, 0},
                                   MIN(MAX(object->allocated, range.start), range.end),
                                   (Weight){object->count, object->bytes});
            }
        }
    }
}

static void name_allocation_sites(Profile *profile) {
    for (size_t number = 0; number < heaps_count(&profile->heaps); number++) {
        const Buffer *usages = &heaps_at(&profile->heaps, number)->usages;
        for (size_t i = 0; i < BUFFER_COUNT(usages, SiteUsage); i++) {
            AllocationSite *site = &BUFFER_ITEMS(usages, SiteUsage)[i].site;
            *site = ownership_site(profile, site->stack);
        }
    }
    heaps_sort(&profile->heaps);
}

/* After a failure, numbers of strings and stacks can be 0. */
static void find_causes(Profile *profile) {
    twin_spans_join(profile);
    profile->failed |=
        !requests_finish(&profile->requests, profile->detail.requests >= REQUESTS_EXPLAINED_IF_ANY) ||
        !pauses_finish(&profile->pauses);
    if (!profile->failed) {
        ownership_decide(profile);
    }
    if (!profile->failed) {
        name_allocation_sites(profile);
        culprits_find(profile);
    }
}

void profile_finish(Profile *profile) {
    const Summary *summary = &profile->summary;
    if (summary->chunk_ranges.size) {
        qsort(summary->chunk_ranges.data, BUFFER_COUNT(&summary->chunk_ranges, TimeRange), sizeof(TimeRange),
              by_start);
    }
    add_live_objects(profile);
    size_t deadlocked = BUFFER_COUNT(&profile->deadlocked.threads, DeadlockedThread);
    if (deadlocked) {
        warn(&profile->warnings, "%zu threads are deadlocked; `jplumb top --lock` names them", deadlocked);
    }
    find_causes(profile);
    interner_seal(&profile->stacks);
    interner_seal(&profile->sites);
    for (Series *series = profile->series; series; series = series->next) {
        interner_seal(&series->buckets);
        buffer_free(&series->first_buckets);
    }
    sample_log_finish(&profile->log);
    profile->failed |= profile->log.samples.failed;
    warn_of_dropped_rows(profile);
    if (profile->requests.cut_at) {
        warn(&profile->warnings,
             "memory allows only the requests and late threads up to about %s to be shown; use --from and --to "
             "for the others",
             quantity_date(profile->requests.cut_at).text);
    }
    warn_of_missing_cpu(profile);
    warn_of_lost_weights(profile);
    warn_of_native_memory(profile);
    uint64_t kept = profile_series(profile, series_key_of("jdk.CPUTimeSample"))->events;
    if (summary->samples_dropped > kept / 99) {
        warn(&profile->warnings, "the JDK lost %" PRIu64 " CPU-time samples, and kept %" PRIu64,
             summary->samples_dropped, kept);
    }
    if (summary->bytes_dropped) {
        warn(&profile->warnings, "the JDK's recorder lost %s of events",
             quantity_rounded(QUANTITY_SIZE, summary->bytes_dropped).text);
    }
}
