/* A store gets a name without destroying a recording, and keeps it whatever others do. */
#include "stores.h"

#include <sys/wait.h>

static const char *with_pid(const char *format) {
    static char name[64];
    snprintf(name, sizeof name, format, getpid());
    return name;
}

TEST(a_live_file_keeps_its_name_even_from_force) {
    Recorder *first = recorder_start("file=a.jfr");
    record(first, 10, NEW_CHUNK);
    record_once("file=a.jfr", 20);
    record_once("file=a.jfr,force", 30);
    record(first, 1, SAME_CHUNK);
    recorder_end(first);
    assert_int_equal(kept_in("a.jfr").count, 11);
    assert_int_equal(kept_in(with_pid("a-%d.jfr")).count, 20);
    assert_int_equal(kept_in(with_pid("a-%d-2.jfr")).count, 30);
    assert_int_equal(warnings_given, 2);
}

TEST(finished_recordings_are_moved_aside_and_five_are_kept) {
    write_text("a.jfr", "no recording");
    for (size_t run = 1; run <= 8; run++) {
        record_once("file=a.jfr", run);
    }
    assert_int_equal(folder_use().files, 1 + MOST_MOVED_ASIDE);
    assert_int_equal(kept_in("a.jfr").count, 8);
    assert_int_equal(kept_in("a.old-7.jfr").count, 7);
    assert_int_equal(kept_in("a.old-3.jfr").count, 3);
    record_once("file=a.jfr,force", 9);
    assert_false(exists("a.old-8.jfr"));
    write_text("a.old-3.jfr", "the user's own");
    record_once("file=a.jfr", 10);
    assert_true(exists("a.old-8.jfr") && exists("a.old-3.jfr"));
}

TEST(many_that_start_at_once_all_keep_their_files) {
    enum { PROCESSES = 6, ROUNDS = 10 };
    for (int round = 0; round < ROUNDS; round++) {
        char options[32], byte;
        int ready[2], go[2];
        snprintf(options, sizeof options, "file=r%d.jfr", round);
        record_once(options, 1);
        assert_int_equal(pipe(ready) | pipe(go), 0);
        for (int i = 0; i < PROCESSES; i++) {
            if (fork() == 0) {
                Recorder *recorder = recorder_start(options);
                struct stat status;
                setenv("CMOCKA_TEST_ABORT", "1", 1);
                close(go[1]);
                record(recorder, 1, NEW_CHUNK);
                bool has_waited =
                    write(ready[1], "", 1) == 1 && close(ready[1]) == 0 && read(go[0], &byte, 1) == 0;
                _exit(!has_waited || fstat(recorder->store->file.fd, &status) != 0 || status.st_nlink != 1);
            }
        }
        close(ready[1]);
        while (read(ready[0], &byte, 1) == 1) {
        }
        close(go[1]);
        for (int status; wait(&status) > 0;) {
            assert_int_equal(status, 0);
        }
        close(go[0]), close(ready[0]);
    }
    assert_int_equal(folder_use().files, ROUNDS * (1 + PROCESSES));
}

TEST(serial_numbers_count_on) {
    Recorder *recorder = recorder_start("file=a-%n.jfr");
    record(recorder, 1, NEW_FILE);
    record(recorder, 2, NEW_FILE);
    unlink("a-0.jfr");
    record_once("file=a-%n.jfr", 3);
    record(recorder, 4, NEW_FILE);
    recorder_end(recorder);
    assert_int_equal(folder_use().files, 3);
    assert_int_equal(kept_in("a-2.jfr").count, 3);
    assert_int_equal(kept_in("a-3.jfr").count, 4);
}

TEST(a_ring_of_names_goes_on_after_the_latest) {
    for (size_t run = 0; run < 4; run++) {
        char name[16];
        record_once("file=a-%n{3}.jfr", 1 + run);
        snprintf(name, sizeof name, "a-%zu.jfr", run % 3);
        make_older(name, 100 + (time_t)run); /* the order of their own times must not count */
        assert_int_equal(kept_in(name).count, 1 + run);
    }
    assert_int_equal(folder_use().files, 3);
}

TEST(two_that_share_a_ring_of_names_stay_bounded) {
    Recorder *pair[] = {recorder_start("file=a-%n{1}.jfr"), recorder_start("file=a-%n{1}.jfr")};
    for (int i = 0; i < 20; i++) {
        record(pair[i % 2], 1, NEW_FILE);
    }
    recorder_end(pair[0]);
    recorder_end(pair[1]);
    assert_int_equal(folder_use().files, 2);
}

TEST(a_file_that_is_moved_out_of_a_limits_reach_is_left_as_it_is) {
    Recorder *recorder = recorder_start("file=a.jfr,maxage=2s");
    record(recorder, 10, NEW_CHUNK);
    rename("a.jfr", "incident.jfr");
    for (int i = 0; i < 10; i++) {
        record(recorder, 1, NEW_CHUNK);
    }
    recorder_end(recorder);
    assert_int_equal(kept_in("incident.jfr").count, 10);
    assert_int_equal(kept_in("a.jfr").last, 20);
}

TEST(a_link_is_followed) {
    assert_int_equal(mkdir("big", 0777) | symlink("big/real.jfr", "a.jfr"), 0);
    record_once("file=a.jfr", 1);
    record_once("file=a.jfr", 2);
    assert_int_equal(folder_use().files, 0);
    assert_int_equal(kept_in("big/real.jfr").count, 2);
    assert_int_equal(kept_in("big/real.old-1.jfr").count, 1);
}

TEST(a_deleted_or_replaced_file_is_saved_again) {
    Recorder *recorder = recorder_start("file=a.jfr");
    record(recorder, 10, NEW_CHUNK);
    unlink("a.jfr");
    record(recorder, 10, SAME_CHUNK);
    record_once("file=b.jfr", 7);
    rename("b.jfr", "a.jfr");
    record(recorder, 10, SAME_CHUNK);
    assert_true(store_is_in_place(recorder->store, &(Error){""}));
    recorder_end(recorder);
    assert_int_equal(kept_in("a.jfr").count, 30);
    assert_int_equal(kept_in("a.old-1.jfr").count, 7);
    assert_int_equal(warnings_given, 2);
}

TEST(a_file_whose_folder_has_gone_is_reported_until_it_is_back) {
    mkdir("out", 0777);
    Recorder *recorder = recorder_start("file=out/a.jfr");
    record(recorder, 10, NEW_CHUNK);
    assert_int_equal(unlink("out/a.jfr") | rmdir("out"), 0);
    record(recorder, 10, SAME_CHUNK);
    assert_false(store_is_in_place(recorder->store, &(Error){""}));
    mkdir("out", 0777);
    record(recorder, 10, SAME_CHUNK);
    assert_true(store_is_in_place(recorder->store, &(Error){""}));
    recorder_end(recorder);
    assert_int_equal(kept_in("out/a.jfr").count, 30);
}

TEST(a_moved_file_is_followed) {
    Recorder *recorder = recorder_start("file=a.jfr");
    record(recorder, 10, NEW_CHUNK);
    rename("a.jfr", "b.jfr");
    record(recorder, 10, SAME_CHUNK);
    assert_true(text_ends_with(text_of(recorder->store->path), "/b.jfr"));
    recorder_end(recorder);
    assert_int_equal(kept_in("b.jfr").count, 20);
    assert_int_equal(folder_use().files, 1);
}

TEST(a_truncated_file_begins_again_with_the_next_chunk) {
    static const char *const contents[] = {"", "something else"};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        Recorder *recorder = recorder_start("file=a.jfr,force");
        record(recorder, 10, NEW_CHUNK);
        write_text("a.jfr", contents[i]);
        record(recorder, 10, SAME_CHUNK);
        assert_false(store_is_in_place(recorder->store, &(Error){""}));
        record(recorder, 5, NEW_CHUNK);
        assert_true(store_is_in_place(recorder->store, &(Error){""}));
        recorder_end(recorder);
        assert_int_equal(kept_in("a.jfr").first, 21);
    }
    assert_int_equal(warnings_given, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_live_file_keeps_its_name_even_from_force),
        TEST_IN_FOLDER(finished_recordings_are_moved_aside_and_five_are_kept),
        TEST_IN_FOLDER(many_that_start_at_once_all_keep_their_files),
        TEST_IN_FOLDER(serial_numbers_count_on),
        TEST_IN_FOLDER(a_ring_of_names_goes_on_after_the_latest),
        TEST_IN_FOLDER(two_that_share_a_ring_of_names_stay_bounded),
        TEST_IN_FOLDER(a_file_that_is_moved_out_of_a_limits_reach_is_left_as_it_is),
        TEST_IN_FOLDER(a_link_is_followed),
        TEST_IN_FOLDER(a_deleted_or_replaced_file_is_saved_again),
        TEST_IN_FOLDER(a_file_whose_folder_has_gone_is_reported_until_it_is_back),
        TEST_IN_FOLDER(a_moved_file_is_followed),
        TEST_IN_FOLDER(a_truncated_file_begins_again_with_the_next_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
