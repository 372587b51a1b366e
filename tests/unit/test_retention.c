/* `maxsize` and `maxage` hold at every flush, cost little, and reach the right files. */
#include "base/min_max.h"
#include "stores.h"

#include <sys/statvfs.h>

#include "os/file_lock.h"

static bool disk_is_full;

/* Takes the place of the C library's. */
int fstatvfs(int fd, struct statvfs *disk) {
    (void)fd;
    *disk = (struct statvfs){.f_frsize = 4096, .f_blocks = 1 << 20, .f_bavail = disk_is_full ? 1 : 1 << 20};
    return 0;
}

static ino_t inode_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_ino;
}

/* Returns how many bytes were copied. */
static uint64_t record_and_watch(Recorder *recorder, Beginning beginning) {
    ino_t before = exists("a.jfr") ? inode_of("a.jfr") : 0;
    uint64_t size = folder_use().bytes;
    record(recorder, 500 + random_below(1500), beginning);
    return before && inode_of("a.jfr") != before ? MIN(size, folder_use().bytes) : 0;
}

TEST(no_more_is_copied_than_is_discarded) {
    enum { FLUSHES = 150 };
    static const char *const limits[] = {"file=a.jfr,force,maxage=16s", "file=a.jfr,force,maxsize=1m"};
    Recorder *unlimited = recorder_start("file=a.jfr");
    for (int i = 0; i < FLUSHES; i++) {
        record_and_watch(unlimited, i % 2 ? SAME_CHUNK : NEW_CHUNK);
    }
    uint64_t produced = folder_use().bytes;
    recorder_end(unlimited);
    for (size_t limit = 0; limit < COUNT_OF(limits); limit++) {
        Recorder *recorder = recorder_start(limits[limit]);
        uint64_t copied = 0, at_second[FLUSHES];
        unlink("a.jfr");
        for (int i = 0; i < FLUSHES; i++) {
            at_second[i] = recorder->samples + 1;
            copied += record_and_watch(recorder, i % 2 ? SAME_CHUNK : NEW_CHUNK);
            assert_true(folder_use().bytes <= MEGABYTE);
            if (i % 7) {
                continue;
            }
            Kept kept = kept_in("a.jfr");
            assert_int_equal(kept.last, recorder->samples);
            if (recorder->options.max_age && i > 20) {
                assert_in_range(kept.first, at_second[i - 19], at_second[i - 15]);
            }
        }
        assert_in_range(copied, 1, produced);
        recorder_end(recorder);
    }
}

TEST(on_a_full_disk_old_chunks_are_freed_in_place) {
    Recorder *recorder = recorder_start("file=a.jfr,maxage=8s");
    disk_is_full = true;
    for (int i = 0; i < 200; i++) {
        assert_int_equal(record_and_watch(recorder, NEW_CHUNK), 0);
        assert_true(folder_use().on_disk < 400 * KILOBYTE);
    }
    Kept kept = kept_in("a.jfr");
    int dump = open("dump", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    assert_true(store_dump(recorder->store, (Excerpt){0}, dump, &(Error){""}));
    assert_int_equal(kept_in("dump").count, kept.count);
    close(dump), unlink("dump");
    disk_is_full = false;
    record(recorder, 1, NEW_CHUNK);
    assert_true(folder_use().bytes < 400 * KILOBYTE);
    assert_int_equal(kept_in("a.jfr").last, kept.last + 1);
    recorder_end(recorder);
}

TEST(the_allowance_for_a_new_chunk_covers_its_metadata) {
    Recorder *recorder = recorder_start("file=a.jfr");
    for (size_t samples = 0; samples < 800; samples += 20) {
        uint64_t before = recorder->store->file.size;
        Flush flush = next_flush(recorder, samples, true);
        assert_true(store_append(recorder->store, &flush, false, &(Error){""}));
        assert_in_range(recorder->store->file.size - before, 1, flush.records.size + CHUNK_FILE_OVERHEAD);
        buffer_free(&flush.records);
    }
    recorder_end(recorder);
}

TEST(earlier_runs_and_other_jvms_share_maxsize) {
    for (int run = 0; run < 30; run++) {
        Recorder *pair[] = {recorder_start("file=%t.jfr,maxsize=1m"), recorder_start("file=%t.jfr,maxsize=1m")};
        for (uint64_t flush = 0, flushes = 2 + random_below(run % 10 ? 10 : 200); flush < flushes; flush++) {
            Recorder *recorder = pair[flush % 2];
            record(recorder, 1 + random_below(2000), NEW_CHUNK);
            assert_true(folder_use().bytes <= MEGABYTE);
        }
        for (size_t i = 0; i < COUNT_OF(pair); i++) {
            assert_int_equal(kept_in(pair[i]->store->path).last, pair[i]->samples);
            recorder_end(pair[i]);
        }
    }
    assert_true(folder_use().bytes > MEGABYTE / 2);
}

TEST(limits_reach_only_finished_recordings_of_the_name) {
    static const char *const spared[] = {"app-x.jfr", "app-007.jfr", "app-1.jfr.bak", "app-1-2.jfr",
                                         "other-1.jfr"};
    static const char *const expired[] = {"app-1.jfr", "app-2.old-1.jfr"};
    char options[64];
    for (size_t i = 0; i < COUNT_OF(spared) + COUNT_OF(expired); i++) {
        const char *name = i < COUNT_OF(spared) ? spared[i] : expired[i - COUNT_OF(spared)];
        snprintf(options, sizeof options, "file=%s", name);
        record_once(options, 1);
        make_older(name, 1000);
    }
    write_text("app-3.jfr", "FLR and no more");
    write_text(".jplumb-1-2", "a draft that a kill has left");
    Recorder *live = recorder_start("file=app-4.jfr");
    record(live, 1, NEW_CHUNK);
    int dump = open("app-0.jfr", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    assert_true(store_dump(live->store, (Excerpt){0}, dump, &(Error){""}));
    close(dump);
    make_older("app-0.jfr", 1000);
    record_once("file=app-5.jfr", 1);
    make_older("app-3.jfr", 1000);
    make_older("app-4.jfr", 1000);
    record_once("file=app-%n.jfr,maxage=10m", 1);
    for (size_t i = 0; i < COUNT_OF(spared); i++) {
        assert_true(exists(spared[i]));
    }
    assert_true(exists("app-3.jfr") && exists("app-4.jfr") && exists("app-5.jfr") && exists("app-6.jfr"));
    assert_int_equal(folder_use().files, COUNT_OF(spared) + 5);
    recorder_end(live);
}

TEST(a_long_backlog_is_deleted_at_once) {
    Recorder *earlier = recorder_start("file=%n.jfr");
    for (int i = 0; i < 300; i++) {
        record(earlier, 1, NEW_FILE);
    }
    recorder_end(earlier);
    record_once("file=%n.jfr,maxsize=256k", 1);
    assert_in_range(folder_use().bytes, 200 * KILOBYTE, 256 * KILOBYTE);
    assert_true(exists("299.jfr") && exists("300.jfr"));
}

TEST(a_recording_that_outlives_its_run_gets_a_limit) {
    int list = open("list", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    file_lock_take(list, FILE_LOCK_IN_USE);
    Recorder *recorder = recorder_start("file=a.jfr,runlist=list");
    record(recorder, 1, NEW_CHUNK);
    assert_false(store_has_limits(recorder->store));
    close(list);
    record(recorder, 1, SAME_CHUNK);
    assert_int_equal(recorder->store->max_size, STORE_DEFAULT_LIMIT);
    recorder_end(recorder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(no_more_is_copied_than_is_discarded),
        TEST_IN_FOLDER(on_a_full_disk_old_chunks_are_freed_in_place),
        TEST_IN_FOLDER(the_allowance_for_a_new_chunk_covers_its_metadata),
        TEST_IN_FOLDER(earlier_runs_and_other_jvms_share_maxsize),
        TEST_IN_FOLDER(limits_reach_only_finished_recordings_of_the_name),
        TEST_IN_FOLDER(a_long_backlog_is_deleted_at_once),
        TEST_IN_FOLDER(a_recording_that_outlives_its_run_gets_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
