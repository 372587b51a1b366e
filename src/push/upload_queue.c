#include "push/upload_queue.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/quantity.h"
#include "os/file.h"
#include "os/file_rule.h"

uint64_t pending_file_version(const struct stat *status) {
    return hash_word(hash_word(0, (uint64_t)status->st_size), file_time(status));
}

uint64_t pending_file_key(const PendingFile *file) {
    return hash_word(pending_file_version(&file->status), hash_bytes(file->path, strlen(file->path)));
}

static void add_file(Buffer *files, const char *path, const struct stat *status, bool is_in_folder) {
    char *copy = strdup(path);
    PendingFile *file = copy ? buffer_extend(files, sizeof *file) : NULL;
    if (file) {
        *file = (PendingFile){copy, *status, is_in_folder};
    } else {
        free(copy);
        files->failed = true;
    }
}

static bool is_recording(const char *name) {
    static const char *const suffixes[] = {".jfr", ".jfr.gz", ".jfr.zst", ".jfr.lz4", ".jfr.zip"};
    const char *ending = NULL;
    for (const char *at = name; (at = strcasestr(at, ".jfr")); at++) {
        ending = at;
    }
    for (size_t i = 0; ending && i < COUNT_OF(suffixes); i++) {
        if (strcasecmp(ending, suffixes[i]) == 0) {
            return *name != '.';
        }
    }
    return false;
}

/* Skips symbolic links, so that whoever can write to the folder can't make us send other files. */
static bool list_folder(const char *folder, Buffer *files, Error *error) {
    DIR *entries = opendir(folder);
    if (!entries) {
        return fail(error, "cannot read %s: %m", folder);
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s%s%s", folder, text_ends_with(text_of(folder), "/") ? "" : "/",
                 entry->d_name);
        if (is_recording(entry->d_name) && lstat(path, &status) == 0 && S_ISREG(status.st_mode)) {
            add_file(files, path, &status, true);
        }
    }
    closedir(entries);
    return true;
}

static int by_age(const void *left, const void *right, void *unused) {
    (void)unused;
    const PendingFile *a = left, *b = right;
    uint64_t a_time = file_time(&a->status), b_time = file_time(&b->status);
    return a_time != b_time ? (a_time > b_time) - (a_time < b_time) : strverscmp(a->path, b->path);
}

bool upload_queue_list(const UploadQueue *queue, Buffer *files, Error *error) {
    for (size_t i = 0; i < queue->path_count; i++) {
        const char *path = queue->paths[i];
        struct stat status;
        if (stat(path, &status) != 0) {
            continue; /* it was there at the start */
        }
        if (!S_ISDIR(status.st_mode)) {
            add_file(files, path, &status, false);
        } else if (!list_folder(path, files, error)) {
            return false;
        }
    }
    buffer_sort(files, sizeof(PendingFile), by_age, NULL);
    return !files->failed || fail(error, "out of memory");
}

void upload_queue_free_list(Buffer *files) {
    for (size_t i = 0; i < BUFFER_COUNT(files, PendingFile); i++) {
        free(BUFFER_ITEMS(files, PendingFile)[i].path);
    }
    buffer_free(files);
}

/* The journals of one folder share a prefix. One --statedir may serve several folders, so there the prefix
 * includes a hash of the folder's path. */
static void journal_prefix(const UploadQueue *queue, const char *folder, char prefix[PATH_MAX]) {
    const char *state = queue->options->state_folder;
    char real[PATH_MAX];
    uint64_t hash = queue->destination;
    if (*state && realpath(folder, real)) {
        hash = hash_word(hash, hash_bytes(real, strlen(real)));
    }
    snprintf(prefix, PATH_MAX, "%.*s/.jplumb-sent-%016" PRIx64 "-", PATH_MAX - 64, *state ? state : folder,
             hash);
}

static uint64_t hash_of_name(const char *path) {
    return hash_bytes(name_in_path(path), strlen(name_in_path(path)));
}

void upload_queue_journal_path(const UploadQueue *queue, const char *recording, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    folder_of(recording, folder);
    journal_prefix(queue, folder, path);
    snprintf(path + strlen(path), PATH_MAX - strlen(path), "%016" PRIx64, hash_of_name(recording));
}

/* Copies rather than renames, since the journal may by now also cover a new file with the earlier name. */
void upload_queue_inherit_journal(const UploadQueue *queue, const char *recording) {
    char earlier[PATH_MAX], path[PATH_MAX];
    struct stat status;
    snprintf(earlier, sizeof earlier, "%s", recording);
    if (!file_rule_strip_aside(name_in_path(earlier))) {
        return;
    }
    upload_queue_journal_path(queue, earlier, path);
    int from = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    upload_queue_journal_path(queue, recording, path);
    int to = fstat(from, &status) == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (to >= 0) {
        file_copy(from, 0, (uint64_t)status.st_size, to);
    }
    close(to);
    close(from);
}

bool upload_queue_delete(const UploadQueue *queue, const PendingFile *file) {
    if (!file_rule_delete(file->path, &file->status)) {
        return false;
    }
    char journal[PATH_MAX];
    upload_queue_journal_path(queue, file->path, journal);
    unlink(journal);
    return true;
}

size_t upload_queue_keep_within_limit(const UploadQueue *queue, const Table *sent) {
    uint64_t limit = queue->options->max_size, size = 0;
    Buffer list = {0};
    size_t count =
               limit && upload_queue_list(queue, &list, &(Error){""}) ? BUFFER_COUNT(&list, PendingFile) : 0,
           lost = 0;
    const PendingFile *files = BUFFER_ITEMS(&list, PendingFile);
    for (size_t i = 0; i < count; i++) {
        size += files[i].is_in_folder ? (uint64_t)files[i].status.st_size : 0;
    }
    for (size_t turn = 0; turn < 2 * count && size > limit; turn++) {
        const PendingFile *file = &files[turn % count];
        bool is_sent = table_get(sent, pending_file_key(file));
        if (file->is_in_folder && is_sent == (turn < count) && upload_queue_delete(queue, file)) {
            size -= (uint64_t)file->status.st_size;
            lost += !is_sent;
            if (!is_sent) {
                log_message(LOG_WARN, "deleted %s before all of it was accepted, to stay within --maxsize",
                            file->path);
            }
        }
    }
    upload_queue_free_list(&list);
    return lost;
}

static void prune_journals_in(const UploadQueue *queue, const char *folder, const Table *present) {
    char prefix[PATH_MAX];
    journal_prefix(queue, folder, prefix);
    const char *start = name_in_path(prefix);
    DIR *entries = opendir(*queue->options->state_folder ? queue->options->state_folder : folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (text_starts_with(text_of(entry->d_name), start) &&
            !table_get(present, strtoull(entry->d_name + strlen(start), NULL, 16))) {
            unlinkat(dirfd(entries), entry->d_name, 0);
        }
    }
    if (entries) {
        closedir(entries);
    }
}

void upload_queue_prune_journals(const UploadQueue *queue, const Buffer *files) {
    Table present = {0};
    bool knows_all = true;
    for (size_t i = 0; i < BUFFER_COUNT(files, PendingFile); i++) {
        knows_all &= table_put(&present, hash_of_name(BUFFER_ITEMS(files, PendingFile)[i].path), 1);
    }
    for (size_t i = 0; knows_all && i < queue->path_count; i++) {
        prune_journals_in(queue, queue->paths[i], &present);
    }
    table_free(&present);
}
