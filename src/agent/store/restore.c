#include "agent/store/restore.h"

#include <errno.h>
#include <stdio.h>

#include "agent/store/live_file.h"
#include "base/libc.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/file_lock.h"

static void set_name_error(Store *store, const char *text) {
    pthread_mutex_lock(&store->lock);
    error_set(&store->name_error, "%s", text);
    pthread_mutex_unlock(&store->lock);
}

static bool is_intact(const ChunkFile *file, const struct stat *status) {
    ChunkHeader first, live;
    return (uint64_t)status->st_size >= file->size && chunk_file_read_header(file, 0, &first) &&
           chunk_file_read_header(file, file->chunk, &live) && live.start_time == file->header.start_time;
}

/* NFS and FUSE give a file that is deleted while open a hidden name. */
static bool find_new_name(const Store *store, const struct stat *own, char path[PATH_MAX]) {
    char link[32];
    struct stat named;
    snprintf(link, sizeof link, "/proc/self/fd/%d", store->file.fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    Text name = text_of(name_in_path(path));
    return stat(path, &named) == 0 && file_is_same(own, &named) && !temp_file_matches_name(name.data) &&
           !text_starts_with(name, ".nfs") && !text_starts_with(name, ".fuse_hidden");
}

/* The path of a file that the command opened may be one in another mount namespace. */
static bool sees_its_folder(const Store *store, const struct stat *own) {
    char path[PATH_MAX];
    struct stat folder;
    folder_of(store->path, path);
    return *store->pattern || store->was_seen_at_path ||
           (stat(path, &folder) == 0 && folder.st_dev == own->st_dev);
}

/* With `keep_data` false, the new file is empty. */
static bool save_again(Store *store, const struct stat *own, bool keep_data, Error *error) {
    const ChunkFile *file = &store->file;
    ReplacePolicy policy = policy_for_saving_again(store->policy);
    TempFile temp;
    uint64_t from = chunk_file_can_start_at(file->first) ? file->first : 0;
    if (!sees_its_folder(store, own)) {
        return fail(error, "the JVM can't see its folder");
    }
    if (!temp_file_open(&temp, store->path, error)) {
        return false;
    }
    errno = ENOSPC;
    if (keep_data && !(file_disk_has_room(temp.fd, file->size - from) &&
                       file_copy(file->fd, from, file->size - from, temp.fd))) {
        error_set(error, "cannot write %s: %m", store->path);
        temp_file_discard(&temp);
        store->next_copy = clock_now() + STORE_COPY_RETRY_DELAY;
        return false;
    }
    fchmod(temp.fd, own->st_mode & 0666);
    store_lock_file(temp.fd);
    if (!file_rule_publish(&temp, &policy, error)) {
        return false;
    }
    store_switch_file(store, keep_data ? chunk_file_copied(file, from, temp.fd) : (ChunkFile){.fd = temp.fd},
                      temp.path);
    return true;
}

/* The rest of the current chunk would refer to constants that were lost with the file, so flushes are dropped
 * until the next chunk begins. */
static void begin_again(Store *store, const struct stat *own) {
    Error error;
    store->policy.warn("%s was truncated or overwritten, and what it held is lost; it begins again",
                       *store->path ? store->path : "the recording");
    file_lock_release(store->file.fd, FILE_LOCK_WRITING);
    if (own->st_size == 0 || !*store->path || !save_again(store, own, false, &error)) {
        TEMP_FAILURE_RETRY(ftruncate(store->file.fd, 0));
        store->file = (ChunkFile){.fd = store->file.fd};
        store_update_extent(store);
    }
    store->awaits_chunk = true;
}

static void save_under_name(Store *store, const struct stat *own) {
    Error error, name_error;
    if (clock_now() < store->next_copy && *store->name_error.text) {
        return;
    }
    if (save_again(store, own, true, &error)) {
        if (!store->was_removed) {
            store->policy.warn(
                "the live recording was deleted, moved or replaced, and has been saved again as %s",
                store->path);
        }
        store->was_removed = false;
        set_name_error(store, "");
    } else if (own->st_nlink == 0) {
        error_set(&name_error,
                  "%s was deleted or replaced, and can't be saved again (%s); `jplumb dump -f FILE` saves the "
                  "recording",
                  store->path, error.text);
        if (!*store->name_error.text) {
            store->policy.warn("%s", name_error.text);
        }
        set_name_error(store, name_error.text);
    }
}

void restore_if_needed(Store *store) {
    struct stat own, named;
    char path[PATH_MAX];
    if (store->file.size == 0 || fstat(store->file.fd, &own) != 0) {
        return;
    }
    errno = 0;
    if (!is_intact(&store->file, &own) && (errno == 0 || errno == ENODATA)) { /* and not a passing EIO */
        begin_again(store, &own);
        return;
    }
    if (!*store->path) {
        return;
    }
    errno = ENOENT;
    if (stat(store->path, &named) == 0 && file_is_same(&own, &named)) {
        store->was_seen_at_path = true;
        return;
    }
    bool is_missing = errno == ENOENT && (*store->pattern || store->was_seen_at_path);
    /* A file that was moved to where the limits don't apply is meant to be kept as it is, so it is not
     * followed. */
    if (own.st_nlink > 0 && find_new_name(store, &own, path) &&
        (!store_has_limits(store) || folder_covers(&store->folder, path))) {
        if (is_missing) {
            log_message(LOG_INFO, "the recording goes on in %s, to which %s was moved", path, store->path);
        }
        store_switch_file(store, store->file, path);
    } else if (own.st_nlink == 0 || is_missing) {
        save_under_name(store, &own);
    }
}
