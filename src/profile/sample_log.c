#include "profile/sample_log.h"

#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"

/* A sample takes about five characters in a page. Inside the agent, the log gets a sixth of the memory. */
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

void sample_log_add(SampleLog *log, LoggedSample sample) {
    if (!log->most) {
        log->most = MIN(MOST_SAMPLES, memory_limit() / PARTS_OF_MEMORY / sizeof sample + 1);
    }
    if (BUFFER_COUNT(&log->samples, LoggedSample) >= log->most) {
        thin(log);
    }
    buffer_append(&log->samples, &sample, is_kept(log, &sample) ? sizeof sample : 0);
}

void sample_log_adopt_thresholds(SampleLog *log, const SampleLog *from) {
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t rank = 0; rank < MOST_SERIES_OF_A_KIND; rank++) {
            log->thresholds[kind][rank] = MAX(log->thresholds[kind][rank], from->thresholds[kind][rank]);
        }
    }
    apply_thresholds(log);
}

void sample_log_remove_count(SampleLog *log, SeriesKey series, uint64_t identity, uint64_t time,
                             uint64_t count) {
    for (size_t left = BUFFER_COUNT(&log->samples, LoggedSample); left-- > 0;) {
        LoggedSample *sample = BUFFER_ITEMS(&log->samples, LoggedSample) + left;
        if (is_of(sample, series) && sample->identity == identity && sample->count >= count &&
            sample->start == time) {
            sample->count -= (unsigned)count;
            return;
        }
    }
}

/* The later keys make the order the same however the inputs were merged. */
static int in_order(const void *left, const void *right, void *unused) {
    (void)unused;
    const LoggedSample *a = left, *b = right;
    const uint64_t keys[][2] = {{a->kind, b->kind},   {a->rank, b->rank},   {a->thread, b->thread},
                                {a->start, b->start}, {a->stack, b->stack}, {a->total, b->total},
                                {a->count, b->count}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(keys) && keys[i][0] == keys[i][1]) {
        i++;
    }
    return (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
}

void sample_log_finish(SampleLog *log) {
    buffer_sort(&log->samples, sizeof(LoggedSample), in_order, NULL);
}

LoggedSampleRange sample_log_series(const SampleLog *log, SeriesKey series) {
    if (!log->samples.size) {
        return (LoggedSampleRange){NULL, NULL};
    }
    const LoggedSample *all = BUFFER_ITEMS(&log->samples, LoggedSample);
    LoggedSample first = logged_sample_of(series, (Weight){0}), last = first;
    last.thread = UINT32_MAX;
    return (LoggedSampleRange){all + buffer_search(&log->samples, sizeof first, &first, in_order),
                               all + buffer_search(&log->samples, sizeof last, &last, in_order)};
}

double sample_log_scale(const SampleLog *log, const LoggedSample *sample) {
    return MAX(log->thresholds[sample->kind][sample->rank] / weight_of(sample), 1);
}
