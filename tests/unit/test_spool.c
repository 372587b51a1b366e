/* The queue before the disk keeps the order, outlasts a full disk, and counts what it never writes. */
#include "stores.h"

#include <signal.h>
#include <sys/resource.h>

#include "agent/writer/spool.h"

enum { SAMPLES = 1000, CAPACITY = 100 * 1024 };

static void limit_files_to(rlim_t bytes) {
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

static Spool *start(Recorder *recorder) {
    record(recorder, 0, NEW_CHUNK);
    Spool *spool = spool_start(recorder->store, CAPACITY, &(Error){""});
    assert_non_null(spool);
    return spool;
}

static void add(Spool *spool, Recorder *recorder, LedgerPeriod *total) {
    Batch batch = {next_flush(recorder, SAMPLES, random_below(4) == 0), .begins_file = false};
    batch.period =
        (LedgerPeriod){batch.flush.start_ticks, batch.flush.end_ticks, MILLISECOND, .ledger.recorded = SAMPLES};
    sample_ledger_add(&total->ledger, &batch.period.ledger);
    assert_true(spool_add(spool, &batch));
}

TEST(a_disk_that_is_full_for_a_while_loses_nothing) {
    Recorder *recorder = recorder_start("file=a.jfr");
    Spool *spool = start(recorder);
    LedgerPeriod total = {0};
    Error error;
    limit_files_to(recorder->store->file.size);
    SpoolLevel highest = SPOOL_LOW;
    while (highest != SPOOL_FULL) {
        add(spool, recorder, &total);
        assert_in_range(spool_level(spool), highest, highest + 1);
        highest = spool_level(spool);
    }
    assert_false(spool_wait(spool, 50 * MILLISECOND, &error));
    limit_files_to(RLIM_INFINITY);
    assert_true(spool_wait(spool, 60 * SECOND, &error));
    assert_int_equal(spool_level(spool), SPOOL_LOW);
    assert_true(spool_finish(spool, &total, &error));
    assert_string_equal(error.text, "");
    assert_int_equal(sample_ledger_lost(&total.ledger), 0);
    assert_int_equal(kept_in("a.jfr").count, recorder->samples);
    recorder_end(recorder);
}

TEST(what_is_never_written_is_counted_as_lost) {
    Recorder *recorder = recorder_start("file=a.jfr");
    Spool *spool = start(recorder);
    LedgerPeriod total = {0};
    Error error;
    limit_files_to(64 * KILOBYTE);
    for (int i = 0; i < 20; i++) {
        add(spool, recorder, &total);
    }
    assert_true(spool_finish(spool, &total, &error));
    limit_files_to(RLIM_INFINITY);
    assert_non_null(strstr(error.text, "File too large"));
    assert_in_range(total.ledger.recorded, SAMPLES, 10 * SAMPLES);
    assert_int_equal(total.ledger.recorded, kept_in("a.jfr").count);
    assert_int_equal(total.ledger.recorded + total.ledger.lost[LOSS_DISK], recorder->samples);
    recorder_end(recorder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_disk_that_is_full_for_a_while_loses_nothing),
        TEST_IN_FOLDER(what_is_never_written_is_counted_as_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
