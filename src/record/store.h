/* A recording's files: the live one, those that rotation has left behind, and how much of them to keep.
 * One thread at a time appends. Others may dump meanwhile. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/options.h"
#include "jfr/extract.h"

typedef struct {
    char *path;
    uint64_t size, end_ticks;
} PastFile;

enum { MOST_PAST_FILES = 4096 };

typedef struct {
    atomic_uint users;
    pthread_mutex_t lock; /* for what dumps read: `shown`, `path` and `past`. Never held over I/O. */
    ChunkFile file, shown;
    char pattern[PATH_MAX]; /* empty for a scratch file, or one that we were handed */
    char path[PATH_MAX];
    char run_list[PATH_MAX];
    bool add_pid; /* because another JVM of the same run has the plain name */
    uint64_t serial;
    bool has_default_limit; /* as a scratch file does, unless it is given one */
    atomic_bool has_discarded;
    uint64_t max_age, max_size;
    Buffer past;                           /* PastFile, oldest first */
    uint64_t guest_keys, last_guest_ticks; /* for guest.c */
} Store;

/* The first append makes the file. `handed_file` is an empty file to use in its place, or -1; the store takes
 * it over. With neither that nor a name, the recording goes to a scratch file, for dumps. */
Store *store_create(const Options *options, const char *file, uint64_t origin, int handed_file, Error *error);

/* Whoever releases a store last closes its file. */
Store *store_share(Store *store);
void store_release(Store *store);

/* On failure the files stay valid, and the same flush can be tried again. */
bool store_append(Store *store, Flush *flush, bool begins_file, Error *error);

/* Ends the live file for now. `last` is NULL, or a flush small enough for a full disk. */
void store_finish(Store *store, Flush *last);

/* How large and how long chunks may be for the limits to hold. */
uint64_t store_chunk_size(const Store *store, uint64_t wanted);
uint64_t store_chunk_time(const Store *store, uint64_t wanted);

/* Copies the live file's name; empty for a scratch file. */
void store_path(Store *store, char path[PATH_MAX]);

/* Whether the path names the live file. A dump must not replace that. */
bool store_is_at(Store *store, const char *path);

/* Writes what is kept of the excerpt into an empty file. Files that rotation has finished are included
 * if its `since` is not 0, or if the store has limits. */
bool store_dump(Store *store, Excerpt excerpt, int out, Error *error);

/* Lets dumps see the live file as it is now. */
void store_show(Store *store);

static inline bool store_has_limits(const Store *store) {
    return store->max_age || store->max_size;
}

/* Tells `jplumb push` to leave a file alone. Call it before the file has its name. */
void store_claim(int fd);
