#include "profile/corrections.h"

#include "base/min_max.h"

/* Datadog's wall-clock sampler takes only a few of the threads in each round. It writes an epoch event whenever
 * the number of threads has changed. That event ends at the change, and has the new numbers. */
typedef struct {
    uint64_t start, threads, sampled_in_a_round;
    uint64_t samples; /* in this chunk */
    uint64_t end;     /* the next one's start, or this chunk's end */
    double factor;
} DatadogEpoch;

static DatadogEpoch *epoch_at(const Corrections *corrections, uint64_t time) {
    DatadogEpoch *epochs = BUFFER_ITEMS(corrections->epochs, DatadogEpoch);
    size_t low = 0;
    for (size_t high = BUFFER_COUNT(corrections->epochs, DatadogEpoch); high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(epochs[middle].start <= time ? &low : &high) = middle;
    }
    return corrections->epochs->size ? epochs + low : NULL;
}

static int by_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const DatadogEpoch *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* The previous chunk's last epoch continues if this chunk follows on from it, in the same file or the next. */
static void keep_continuing_epoch(Buffer *epochs, uint64_t chunk_start) {
    if (epochs->size) {
        DatadogEpoch *first = BUFFER_ITEMS(epochs, DatadogEpoch);
        *first = first[BUFFER_COUNT(epochs, DatadogEpoch) - 1];
        first->samples = 0;
        epochs->size = MAX(first->end, chunk_start) - MIN(first->end, chunk_start) < SECOND ? sizeof *first : 0;
    }
}

static void read_epochs(Buffer *epochs, const Chunk *chunk, const Type *type) {
    EventRecord event;
    Row row;
    keep_continuing_epoch(epochs, chunk->header.start_time);
    for (Cursor records = CHUNK_RECORDS_OF(type); chunk_next_event(chunk, &records, &event);) {
        if (event.type == type && row_read(&row, chunk, type, &event.body)) {
            uint64_t milliseconds = (uint32_t)row_named(&row, "duration");
            DatadogEpoch epoch = {chunk_time(chunk, row_named(&row, "startTime")) + milliseconds * MILLISECOND,
                                  (uint32_t)row_named(&row, "samplePoolSize"),
                                  (uint32_t)row_named(&row, "numSuccessfulSamples"), .samples = 0};
            buffer_append(epochs, &epoch, sizeof epoch);
        }
    }
    buffer_sort(epochs, sizeof(DatadogEpoch), by_start, NULL);
}

/* Datadog's rounds take longer than its interval. So the weights are scaled to add up to the threads' elapsed
 * time, unless that is far from the factor that the epoch's own numbers give. */
static void find_epoch_factors(Corrections *corrections, const Chunk *chunk, uint64_t interval) {
    const Type *sample = types_named(&chunk->types, "datadog.MethodSample");
    DatadogEpoch *epochs = BUFFER_ITEMS(corrections->epochs, DatadogEpoch);
    size_t count = BUFFER_COUNT(corrections->epochs, DatadogEpoch);
    EventRecord event;
    Row row;
    for (Cursor records = CHUNK_RECORDS_OF(sample); count && chunk_next_event(chunk, &records, &event);) {
        if (event.type == sample && row_read(&row, chunk, sample, &event.body)) {
            epoch_at(corrections, chunk_time(chunk, row_named(&row, "startTime")))->samples +=
                (uint32_t)row_named(&row, "weight");
        }
    }
    for (size_t i = 0; i < count; i++) {
        DatadogEpoch *epoch = &epochs[i];
        uint64_t start = MAX(epoch->start, chunk->header.start_time);
        epoch->end = i + 1 < count ? epoch[1].start : chunk->header.start_time + chunk->header.duration;
        double stated = MAX((double)epoch->threads / (double)MAX(epoch->sampled_in_a_round, 1), 1);
        double timed = (double)(epoch->end - MIN(start, epoch->end)) * (double)epoch->threads /
                       MAX((double)epoch->samples * (double)interval, 1);
        epoch->factor = timed > stated && timed < 2 * stated ? timed : stated;
    }
}

/* One thread's allocation samples. */
typedef struct {
    uint64_t key, identity;
    uint64_t first;
    uint64_t largest, count; /* these two and `sum` are of the samples after the first */
    double sum;
} ThreadAllocations;

/* A first sample is corrected if it is this many times as heavy as any other. */
enum { OUTLIER_FACTOR = 8 };

enum { MOST_THREADS_REMEMBERED = 65536 };

static void read_allocations(Buffer *threads, const Chunk *chunk, const Type *type, const Settings *settings) {
    Table numbers = {0};
    EventRecord event;
    Row row, thread;
    for (Cursor records = CHUNK_RECORDS_OF(type);
         !threads->failed && chunk_next_event(chunk, &records, &event);) {
        if (event.type != type || !row_read(&row, chunk, type, &event.body)) {
            continue;
        }
        uint64_t key = row_named(&row, "eventThread"), weight = row_named(&row, "weight");
        uint64_t number = table_get(&numbers, key);
        if (number) {
            ThreadAllocations *allocations = BUFFER_ITEMS(threads, ThreadAllocations) + number - 1;
            allocations->largest = MAX(allocations->largest, weight);
            allocations->sum += (double)weight;
            allocations->count++;
        } else {
            row_follow(&row, row_find(&row, "eventThread"), &thread);
            buffer_append(threads,
                          &(ThreadAllocations){key, thread_identity(settings, &thread), .first = weight},
                          sizeof(ThreadAllocations));
            threads->failed |= !table_put(&numbers, key, BUFFER_COUNT(threads, ThreadAllocations));
        }
    }
    table_free(&numbers);
}

/* In the JDK, a thread's first sample weighs all that it allocated before the recording (JDK-8307488). Such a
 * sample gets the mean weight of the others. */
static void find_first_samples(Corrections *corrections, const Chunk *chunk, const Type *type,
                               const Settings *settings) {
    Buffer found = {0};
    read_allocations(&found, chunk, type, settings);
    const ThreadAllocations *threads = BUFFER_ITEMS(&found, ThreadAllocations);
    size_t count = found.failed ? 0 : BUFFER_COUNT(&found, ThreadAllocations);
    ThreadAllocations all = {0};
    for (size_t i = 0; i < count; i++) {
        all.largest = MAX(all.largest, threads[i].largest);
        all.sum += threads[i].sum;
        all.count += threads[i].count;
    }
    for (size_t i = 0; i < count; i++) {
        const ThreadAllocations *own = &threads[i], *reference = own->count ? own : &all;
        bool is_first = !table_get(&corrections->threads_sampled, own->identity);
        if (is_first && reference->count && own->first / OUTLIER_FACTOR > reference->largest) {
            double mean = MIN(reference->sum / (double)reference->count, 0x1p62);
            found.failed |= !table_put(&corrections->first_samples, own->key, (uint64_t)mean + 1);
        }
        if (corrections->threads_sampled.count < MOST_THREADS_REMEMBERED) {
            found.failed |= !table_put(&corrections->threads_sampled, own->identity, 1);
        }
    }
    corrections->epochs->failed |= found.failed;
    buffer_free(&found);
}

Corrections corrections_new(Profile *profile) {
    return (Corrections){.epochs = &profile->datadog_epochs,
                         .wall_rule = series_rule_for(text_of("datadog.MethodSample"), NULL),
                         .allocation_rule = series_rule_for(text_of("jdk.ObjectAllocationSample"), NULL)};
}

void corrections_find(Corrections *corrections, const Chunk *chunk, const Settings *settings) {
    const Type *epoch = types_named(&chunk->types, "datadog.WallClockSamplingEpoch");
    const Type *allocation = types_named(&chunk->types, "jdk.ObjectAllocationSample");
    table_free(&corrections->first_samples);
    if (epoch) {
        read_epochs(corrections->epochs, chunk, epoch);
        find_epoch_factors(corrections, chunk,
                           settings_interval(settings, series_key_of("datadog.MethodSample")));
    }
    if (allocation && !types_named(&chunk->types, "jplumb.Ledger") && !settings->began_with_jvm) {
        find_first_samples(corrections, chunk, allocation, settings);
    }
}

uint64_t corrections_apply(Corrections *corrections, const EventRule *rule, uint64_t thread, uint64_t time,
                           uint64_t total) {
    const DatadogEpoch *epoch = rule == corrections->wall_rule ? epoch_at(corrections, time) : NULL;
    uint64_t first = rule == corrections->allocation_rule ? table_get(&corrections->first_samples, thread) : 0;
    if (first) {
        table_remove(&corrections->first_samples, thread);
    }
    return first ? first - 1 : epoch ? (uint64_t)MIN((double)total * epoch->factor, 0x1p62) : total;
}

bool corrections_free(Corrections *corrections) {
    bool failed = corrections->epochs->failed;
    table_free(&corrections->first_samples);
    table_free(&corrections->threads_sampled);
    return !failed;
}
