/* Dumps a store from a snapshot of its extent, so that neither samplers nor the disk thread wait. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/store/store.h"
#include "base/libc.h"
#include "os/file.h"

/* Appends to `past` the files that reach `since`: for each its inode, its path and a NUL. */
static ChunkFile take_snapshot(Store *store, uint64_t since, Buffer *past) {
    pthread_mutex_lock(&store->lock);
    ChunkFile live = store->extent;
    live.fd = fcntl(live.fd, F_DUPFD_CLOEXEC, 0);
    store->dumps++;
    for (size_t i = 0; (since || store_has_limits(store)) && i < BUFFER_COUNT(&store->past, PastFile); i++) {
        const PastFile *file = BUFFER_ITEMS(&store->past, PastFile) + i;
        if (file->end_ticks >= since &&
            strcmp(file->path, store->path) != 0) { /* during a rotation, the live file is in the list too */
            buffer_append(past, &file->inode, sizeof file->inode);
            buffer_append(past, file->path, strlen(file->path) + 1);
        }
    }
    pthread_mutex_unlock(&store->lock);
    return live;
}

/* The file may have expired or been taken away, and another may have its name by now. Then it is skipped. */
static bool dump_past_file(const char *path, ino_t inode, Excerpt excerpt, FILE *out) {
    struct stat status;
    ChunkFile file = {.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .chunk = UINT64_MAX};
    file.pad = fstat(file.fd, &status) == 0 && status.st_ino == inode ? (uint64_t)status.st_size : 0;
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
        ino_t inode;
        memcpy(&inode, paths.data + at, sizeof inode);
        at += sizeof inode;
        copied = dump_past_file((char *)paths.data + at, inode, excerpt, out);
    }
    /* Extracting seeks back over flushes that prove too old, and may leave bytes past the end, so the file is
     * truncated. */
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
    pthread_mutex_lock(&store->lock);
    store->dumps--;
    pthread_mutex_unlock(&store->lock);
    buffer_free(&paths);
    return copied;
}

bool store_is_at(Store *store, const char *path) {
    struct stat live, named;
    pthread_mutex_lock(&store->lock);
    /* The path of a file that the command opened may be one in another mount namespace. */
    bool same_name = *path && strcmp(store->path, path) == 0;
    bool linked = fstat(store->extent.fd, &live) == 0 && live.st_nlink > 0;
    pthread_mutex_unlock(&store->lock);
    if (stat(path, &named) != 0) {
        return linked && same_name && !*store->pattern;
    }
    return linked && file_is_same(&named, &live);
}
