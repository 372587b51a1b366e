#include "profile/sample_log.h"

#include <math.h>

#include "base/group_sort.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"

/* A sample takes about five characters in a page. The log gets at most a sixth of the memory. */
enum { MOST_SAMPLES = 2400000, PARTS_OF_MEMORY = 6 };
enum { PRIORITY_BITS = 96 };

LoggedSample logged_sample_of(SeriesKey series, Weight weight) {
    return (LoggedSample){.total = weight.total,
                          .count = (unsigned)MIN(weight.count, MOST_LOGGED_COUNT),
                          .kind = series.kind,
                          .rank = series.rank};
}

static double weight_of(const LoggedSample *sample) {
    return (double)MAX(sample->total ? sample->total : sample->count, 1);
}

/* At least 1. The sample is kept while this is no less than the threshold. */
static double priority_of(const LoggedSample *sample) {
    uint64_t hash = hash_word(hash_word(hash_word(0, sample->start), sample->identity), sample->total);
    return weight_of(sample) * 0x1p31 / (double)((hash >> 33) + 1);
}

static bool is_kept(const SampleLog *log, const LoggedSample *sample) {
    double threshold = log->thresholds[sample->kind][sample->rank];
    return threshold == 0 || priority_of(sample) >= threshold;
}

static bool is_of(const LoggedSample *sample, SeriesKey series) {
    return series_key_equals((SeriesKey){(KindId)sample->kind, sample->rank}, series);
}

#define FOR_EACH_LOGGED(sample, log)                                                                           \
    for (LoggedSample * (sample) = BUFFER_ITEMS(&(log)->samples, LoggedSample);                                \
         (sample) && (uint8_t *)(sample) < (log)->samples.data + (log)->samples.size; (sample)++)

static void apply_thresholds(SampleLog *log) {
    size_t kept = 0;
    FOR_EACH_LOGGED(sample, log) {
        if (is_kept(log, sample)) {
            BUFFER_ITEMS(&log->samples, LoggedSample)[kept++] = *sample;
        }
    }
    log->samples.size = kept * sizeof(LoggedSample);
}

static SeriesKey largest_series(const SampleLog *log, size_t *count) {
    size_t counts[KIND_COUNT][MOST_SERIES_OF_A_KIND] = {{0}};
    SeriesKey largest = {KIND_NONE, 0};
    FOR_EACH_LOGGED(sample, log) {
        if (++counts[sample->kind][sample->rank] > *count) {
            *count = counts[sample->kind][sample->rank];
            largest = (SeriesKey){(KindId)sample->kind, sample->rank};
        }
    }
    return largest;
}

/* Raises the largest series' threshold to the least power of two that drops a quarter of it. */
static void thin(SampleLog *log) {
    size_t count = 0, by_priority[PRIORITY_BITS] = {0};
    SeriesKey series = largest_series(log, &count);
    FOR_EACH_LOGGED(sample, log) {
        by_priority[ilogb(priority_of(sample))] += is_of(sample, series);
    }
    int bits = 0;
    for (size_t dropped = 0; dropped <= count / 4; bits++) {
        dropped += by_priority[bits];
    }
    log->thresholds[series.kind][series.rank] = ldexp(1, bits);
    apply_thresholds(log);
}

size_t sample_log_most_bytes(void) {
    return MIN(MOST_SAMPLES * sizeof(LoggedSample),
               MIN(memory_limit(), memory_available()) / PARTS_OF_MEMORY + sizeof(LoggedSample));
}

void sample_log_add(SampleLog *log, LoggedSample sample) {
    if (!log->most) {
        log->most = sample_log_most_bytes() / sizeof sample;
    }
    if (BUFFER_COUNT(&log->samples, LoggedSample) >= log->most) {
        thin(log);
    }
    buffer_append(&log->samples, &sample, is_kept(log, &sample) ? sizeof sample : 0);
}

static GroupKey series_and_thread(const void *item) {
    const LoggedSample *sample = item;
    return (GroupKey){(uint64_t)sample->kind * MOST_SERIES_OF_A_KIND + sample->rank, sample->thread};
}

static int by_series(const void *left, const void *right, void *unused) {
    (void)unused;
    return (int)series_and_thread(left).major - (int)series_and_thread(right).major;
}

static int up_to_series(const void *left, const void *right, void *unused) {
    return by_series(left, right, unused) > 0 ? 1 : -1;
}

static int by_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const LoggedSample *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void sample_log_finish(SampleLog *log) {
    group_sort(&log->samples, sizeof(LoggedSample), series_and_thread, by_start);
}

LoggedSampleRange sample_log_series(const SampleLog *log, SeriesKey series) {
    if (!log->samples.size) {
        return (LoggedSampleRange){NULL, NULL};
    }
    const LoggedSample *all = BUFFER_ITEMS(&log->samples, LoggedSample);
    LoggedSample sought = logged_sample_of(series, (Weight){0});
    return (LoggedSampleRange){all + buffer_search(&log->samples, sizeof sought, &sought, by_series),
                               all + buffer_search(&log->samples, sizeof sought, &sought, up_to_series)};
}

double sample_log_scale(const SampleLog *log, const LoggedSample *sample) {
    return MAX(log->thresholds[sample->kind][sample->rank] / weight_of(sample), 1);
}
