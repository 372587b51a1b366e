/* For tests that write through a Store. Each sample carries its own number, so a file shows what it has kept.
 */
#pragma once

#include "unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/settings.h"
#include "agent/store/store.h"
#include "base/log.h"
#include "base/memory.h"
#include "jfr/pools.h"
#include "jfr/reader.h"
#include "os/clock.h"

#define TEST_IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

static unsigned warnings_given;

static inline int enter_folder(void **state) {
    char *path = strdup("/tmp/jplumb-test-XXXXXX");
    *state = path;
    warnings_given = 0;
    log_configure("", LOG_ERROR, &(Error){""});
    return chdir(mkdtemp(path));
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static inline int leave_folder(void **state) {
    int result = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    assert_int_equal(memory_used(), 0);
    return result;
}

static inline void count_warning(const char *format, ...) {
    (void)format;
    warnings_given++;
}

/* One JVM's recording. */
typedef struct {
    Options options;
    JvmFacts jvm;
    Store *store;
    uint64_t origin, ticks, samples;
} Recorder;

static inline Recorder *recorder_start(const char *options) {
    static uint64_t jvms;
    Recorder *recorder = calloc(1, sizeof *recorder);
    Error error;
    assert_true(options_parse(&recorder->options, options, &error));
    recorder->jvm.start_time = 1000 * ++jvms;
    recorder->origin = clock_read(CLOCK_REALTIME);
    StoreSetup setup = {recorder->options.file, .given_file = -1, .jvm = {getpid(), recorder->jvm.start_time},
                        .warn = count_warning};
    recorder->store = store_create(&recorder->options, setup, &error);
    assert_non_null(recorder->store);
    return recorder;
}

static inline void recorder_end(Recorder *recorder) {
    store_finish(recorder->store, NULL);
    store_release(recorder->store);
    free(recorder);
}

/* A second's worth. A sample takes about 8 bytes. */
static inline Flush next_flush(Recorder *recorder, size_t samples, bool begins_chunk) {
    static const RecordingConfig config = {.engine = "none"};
    Flush flush = {.origin = recorder->origin, recorder->ticks, recorder->ticks + SECOND, begins_chunk};
    recorder->ticks += SECOND;
    if (begins_chunk) {
        settings_write(&flush.records, flush.start_ticks, &recorder->options, &config, &recorder->jvm);
    }
    for (size_t i = 0; i < samples; i++) {
        wire_event(&flush.records, TYPE_EXECUTION_SAMPLE, 4, (uint64_t[]){++recorder->samples, 0, 0, 0});
    }
    flush.checkpoint = flush.records.size;
    pools_write_checkpoint(&(Pools){0}, flush.end_ticks, &flush.records);
    return flush;
}

typedef enum { SAME_CHUNK, NEW_CHUNK, NEW_FILE } Beginning;

static inline void record(Recorder *recorder, size_t samples, Beginning beginning) {
    Error error = {""};
    Flush flush = next_flush(recorder, samples, beginning != SAME_CHUNK);
    store_append(recorder->store, &flush, beginning == NEW_FILE, &error);
    assert_string_equal(error.text, "");
    buffer_free(&flush.records);
}

static inline void record_once(const char *options, size_t samples) {
    Recorder *recorder = recorder_start(options);
    record(recorder, samples, NEW_CHUNK);
    recorder_end(recorder);
}

typedef struct {
    uint64_t count, first, last;
} Kept;

static inline bool note_samples(void *state, const Chunk *chunk, Error *error) {
    (void)error;
    Kept *kept = state;
    EventRecord event;
    for (Cursor records = chunk->records; chunk_next_event(chunk, &records, &event);) {
        if (event.type->id == TYPE_EXECUTION_SAMPLE) {
            uint64_t number = cursor_varint(&event.body);
            kept->first = kept->count++ ? kept->first : number;
            assert_int_equal(number, kept->first + kept->count - 1);
            kept->last = number;
        }
    }
    return true;
}

/* Checks that the file is undamaged, and that its samples have no gap. */
static inline Kept kept_in(const char *path) {
    Kept kept = {0};
    Warnings warnings = {0};
    Error error;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Stream stream = stream_of_descriptor(path, &fd);
    assert_true(reader_read(&stream, (ChunkVisitor){note_samples, &kept, &warnings}, &error));
    assert_int_equal(interner_count(&warnings), 0);
    stream_free(&stream);
    close(fd);
    return kept;
}

typedef struct {
    size_t files;
    uint64_t bytes, on_disk;
} FolderUse;

static inline FolderUse folder_use(void) {
    FolderUse use = {0};
    DIR *entries = opendir(".");
    struct stat status;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (lstat(entry->d_name, &status) == 0 && S_ISREG(status.st_mode)) {
            use = (FolderUse){use.files + 1, use.bytes + (uint64_t)status.st_size,
                              use.on_disk + 512 * (uint64_t)status.st_blocks};
        }
    }
    if (entries) {
        closedir(entries);
    }
    return use;
}

static inline bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static inline void write_text(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static inline void make_older(const char *path, time_t seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}
