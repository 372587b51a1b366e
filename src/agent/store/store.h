/* A Store is a recording's files: the live one, which is being appended to, those that rotation has finished,
 * and the limits on how much of them is kept. jfr/chunk_file.h keeps each file valid at every moment, and
 * os/file_rule.h decides which existing files may be replaced.
 *
 *   store       names the files, appends to them and rotates them
 *   live_file   replaces the live file, and shows its extent to other threads
 *   retention   discards old chunks and files, for `maxage` and `maxsize`
 *   folder      finds the other files that the name's pattern matches, which count against those limits
 *   restore     saves the live file again if someone deletes, moves or truncates it
 *   dump        copies a part of the recording to another file
 *
 * One thread at a time appends. Others may dump meanwhile, and neither waits for the other's I/O. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "agent/store/folder.h"
#include "jfr/extract.h"
#include "options/options.h"
#include "os/file_rule.h"

/* The size limit of a recording whose JFR file the user has not asked for, or that has outlived `jplumb
 * run`. */
#define STORE_DEFAULT_LIMIT (320 * MEGABYTE)
#define STORE_COPY_RETRY_DELAY (10 * SECOND)

typedef struct {
    char *path;
    ino_t inode;
    uint64_t end_ticks;
} PastFile;

typedef struct {
    const char *pattern; /* of the files' names; empty for a scratch file */
    bool is_interim;     /* the file is only there to be converted */
    /* An empty file that the command has opened, or -1. The store takes it over, and `pattern` is its name. */
    int given_file;
    JvmIdentity jvm;
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} StoreSetup;

typedef struct {
    atomic_uint users;
    pthread_mutex_t lock; /* for the next five, which other threads read. Never held over I/O */
    ChunkFile extent;     /* a copy of `file`, as of the last complete append */
    char path[PATH_MAX];
    Buffer past;      /* PastFile, oldest first */
    unsigned dumps;   /* that are under way */
    Error name_error; /* why the live file has lost its name; else empty */

    uint64_t max_age;
    _Atomic uint64_t max_size;
    atomic_bool has_default_limit, has_discarded;
    atomic_uint sharers;        /* other live recordings under the same limit */
    atomic_bool awaits_chunk;   /* the file was lost and is empty again, so it takes only a chunk's start */
    atomic_bool has_other_name; /* because another recording had the one that was asked for */
    atomic_bool was_removed;    /* by store_remove */

    /* Only the appending thread uses the rest. */
    ChunkFile file;
    char pattern[PATH_MAX]; /* empty for a scratch file, or one that the command opened */
    ReplacePolicy policy;
    RecordingFolder folder;
    char run_list[PATH_MAX];
    bool add_pid;          /* because another JVM of the same run has the plain name */
    bool was_seen_at_path; /* for a file that the command opened: its path is valid in this process */
    uint64_t serial;
    uint64_t created, next_copy;               /* clock_now times */
    uint64_t imported_keys, last_import_ticks; /* for the JDK import */
} Store;

/* The first append makes the file. */
Store *store_create(const Options *options, StoreSetup setup, Error *error);

/* Whoever releases a store last closes its file. */
Store *store_share(Store *store);
void store_release(Store *store);

/* On failure the files stay valid, and the same flush can be tried again. */
bool store_append(Store *store, Flush *flush, bool begins_file, Error *error);

/* Ends the live file for now. `last` is NULL, or a flush small enough for a full disk. */
void store_finish(Store *store, Flush *last);

/* Deletes a finished file that has been converted. It can still be dumped, and a resume brings it back. */
void store_remove(Store *store);

/* The largest size and the longest duration that a chunk may have just now, for the limits to hold. */
uint64_t store_chunk_size(const Store *store, uint64_t wanted);
uint64_t store_chunk_time(const Store *store, uint64_t wanted);

/* Copies the live file's name; empty for a scratch file. */
void store_path(Store *store, char path[PATH_MAX]);

/* False if the recording is not whole under its name, as after the file was deleted or truncated. */
bool store_is_in_place(Store *store, Error *error);

/* Whether the path names the live file. A dump must not replace that. */
bool store_is_at(Store *store, const char *path);

/* Writes as much of the excerpt as is still kept into an empty file. Files that rotation has finished are
 * included if the excerpt's `since` is not 0, or if the store has limits. */
bool store_dump(Store *store, Excerpt excerpt, int out, Error *error);

static inline bool store_has_limits(const Store *store) {
    return store->max_age || store->max_size;
}
