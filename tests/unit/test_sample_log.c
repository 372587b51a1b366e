/* The log of samples keeps to its limit, and what it keeps still adds up. */
#include "unit.h"

#include "profile/sample_log.h"

enum { LIMIT = 20000, SAMPLES = 1000000, FEW = 1000, PARTS = 4 };

static const SeriesKey many = {KIND_WALL, 0}, few = {KIND_CPU, 1};

/* A millisecond apart. In the series with many, each thousandth is a long run. */
static void add_samples(SampleLog *log, uint64_t first, uint64_t end) {
    for (uint64_t i = first; i < end; i++) {
        LoggedSample sample = logged_sample_of(many, (Weight){1, i % 1000 ? MILLISECOND : 1000 * SECOND});
        sample.start = i * MILLISECOND;
        sample_log_add(log, sample);
        if (i % (SAMPLES / FEW) == 0) {
            sample = logged_sample_of(few, (Weight){1, MILLISECOND});
            sample.start = i * MILLISECOND;
            sample_log_add(log, sample);
        }
        assert_true(BUFFER_COUNT(&log->samples, LoggedSample) <= LIMIT);
    }
}

static void assert_adds_up(SampleLog *log) {
    double counts[PARTS] = {0};
    size_t long_runs = 0;
    sample_log_finish(log);
    for (LoggedSampleRange rest = sample_log_series(log, many); rest.next != rest.end; rest.next++) {
        counts[rest.next->start / MILLISECOND * PARTS / SAMPLES] += sample_log_scale(log, rest.next);
        long_runs += rest.next->total > MILLISECOND && sample_log_scale(log, rest.next) == 1;
    }
    for (size_t part = 0; part < PARTS; part++) {
        assert_in_range((uint64_t)counts[part], SAMPLES / PARTS * 94 / 100, SAMPLES / PARTS * 106 / 100);
    }
    assert_int_equal(long_runs, SAMPLES / 1000);
    LoggedSampleRange whole = sample_log_series(log, few);
    assert_int_equal(whole.end - whole.next, FEW);
    assert_true(sample_log_scale(log, whole.next) == 1);
    buffer_free(&log->samples);
}

TEST(only_the_light_samples_of_the_largest_series_are_thinned) {
    SampleLog log = {.most = LIMIT};
    add_samples(&log, 0, SAMPLES);
    assert_adds_up(&log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_light_samples_of_the_largest_series_are_thinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
