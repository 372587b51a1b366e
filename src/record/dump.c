/* Dumps a store from a snapshot of its extent, so that neither samplers nor the disk thread wait. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/libc.h"
#include "record/store.h"

/* Sets `paths` to the past files that reach `since`, each ended by a NUL. */
static ChunkFile take_snapshot(Store *store, uint64_t since, Buffer *paths) {
    pthread_mutex_lock(&store->lock);
    ChunkFile live = store->shown;
    live.fd = fcntl(live.fd, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; (since || store_has_limits(store)) && i < BUFFER_COUNT(&store->past, PastFile); i++) {
        const PastFile *past = BUFFER_ITEMS(&store->past, PastFile) + i;
        if (past->end_ticks >= since && strcmp(past->path, store->path) != 0) { /* it is both, as it rotates */
            buffer_append(paths, past->path, strlen(past->path) + 1);
        }
    }
    pthread_mutex_unlock(&store->lock);
    return live;
}

static bool dump_past_file(const char *path, Excerpt excerpt, FILE *out) {
    struct stat status;
    ChunkFile file = {.fd = open(path, O_RDONLY | O_CLOEXEC), .chunk = UINT64_MAX};
    if (file.fd < 0) {
        return true; /* it has expired, or been collected */
    }
    file.pad = fstat(file.fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    bool copied = extract_since(&file, excerpt, out);
    close(file.fd);
    return copied;
}

bool store_dump(Store *store, Excerpt excerpt, int out_fd, Error *error) {
    Buffer paths = {0};
    ChunkFile live = take_snapshot(store, excerpt.since, &paths);
    int copy = fcntl(out_fd, F_DUPFD_CLOEXEC, 0);
    FILE *out = copy < 0 ? NULL : fdopen(copy, "w");
    bool copied = out && live.fd >= 0 && !paths.failed;
    for (size_t at = 0; copied && at < paths.size; at += strlen((char *)paths.data + at) + 1) {
        copied = dump_past_file((char *)paths.data + at, excerpt, out);
    }
    /* Extracting steps back over flushes that prove too old, and may leave bytes past the end. */
    copied =
        copied && extract_since(&live, excerpt, out) && fflush(out) == 0 && ftruncate(copy, ftello(out)) == 0;
    if (!copied) {
        error_set(error, "cannot write the dump: %m");
    }
    if (out) {
        fclose(out);
    } else {
        close(copy);
    }
    if (!copied) {
        TEMP_FAILURE_RETRY(ftruncate(out_fd, 0)); /* so that nobody takes a part for the whole */
    }
    close(live.fd);
    buffer_free(&paths);
    return copied;
}

bool store_is_at(Store *store, const char *path) {
    struct stat live, named;
    pthread_mutex_lock(&store->lock);
    /* A file that we were handed has its name in another mount namespace, perhaps. */
    bool same_name = *path && strcmp(store->path, path) == 0;
    bool linked = fstat(store->shown.fd, &live) == 0 && live.st_nlink > 0;
    pthread_mutex_unlock(&store->lock);
    if (stat(path, &named) != 0) {
        return linked && same_name && !*store->pattern;
    }
    return linked && named.st_dev == live.st_dev && named.st_ino == live.st_ino;
}
