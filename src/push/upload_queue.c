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
#include "jfr/file_rule.h"
#include "os/file.h"

uint64_t parcel_version(const struct stat *status) {
    return hash_word(hash_word(0, (uint64_t)status->st_size), file_time(status));
}

uint64_t parcel_key(const Parcel *parcel) {
    return hash_word(parcel_version(&parcel->status), hash_bytes(parcel->path, strlen(parcel->path)));
}

static void add_parcel(Buffer *parcels, const char *path, const struct stat *status, bool is_in_folder) {
    Parcel parcel = {strdup(path), *status, is_in_folder};
    parcels->failed |= !parcel.path;
    buffer_append(parcels, &parcel, parcel.path ? sizeof parcel : 0);
}

static bool is_recording(const char *name) {
    static const char *const endings[] = {".jfr", ".jfr.gz", ".jfr.zst", ".jfr.lz4", ".jfr.zip"};
    const char *ending = NULL;
    for (const char *at = name; (at = strcasestr(at, ".jfr")); at++) {
        ending = at;
    }
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcasecmp(ending, endings[i]) == 0) {
            return *name != '.';
        }
    }
    return false;
}

/* Links are passed over: whoever writes the folder must not choose what else we send. */
static bool list_folder(const char *folder, Buffer *parcels, Error *error) {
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
            add_parcel(parcels, path, &status, true);
        }
    }
    closedir(entries);
    return true;
}

static int by_age(const void *left, const void *right, void *unused) {
    (void)unused;
    const Parcel *a = left, *b = right;
    uint64_t a_time = file_time(&a->status), b_time = file_time(&b->status);
    return a_time != b_time ? (a_time > b_time) - (a_time < b_time) : strverscmp(a->path, b->path);
}

bool outbox_list(const Outbox *outbox, Buffer *parcels, Error *error) {
    for (size_t i = 0; i < outbox->path_count; i++) {
        const char *path = outbox->paths[i];
        struct stat status;
        if (stat(path, &status) != 0) {
            continue; /* it was there at the start */
        }
        if (!S_ISDIR(status.st_mode)) {
            add_parcel(parcels, path, &status, false);
        } else if (!list_folder(path, parcels, error)) {
            return false;
        }
    }
    buffer_sort(parcels, sizeof(Parcel), by_age, NULL);
    return !parcels->failed || fail(error, "out of memory");
}

void outbox_free_list(Buffer *parcels) {
    for (size_t i = 0; i < BUFFER_COUNT(parcels, Parcel); i++) {
        free(BUFFER_ITEMS(parcels, Parcel)[i].path);
    }
    buffer_free(parcels);
}

/* The journals of one folder begin alike. A folder for the state may serve several, so there its path counts.
 */
static void journal_prefix(const Outbox *outbox, const char *folder, char prefix[PATH_MAX]) {
    const char *state = outbox->options->state_folder;
    char real[PATH_MAX];
    uint64_t hash = outbox->destination;
    if (*state && realpath(folder, real)) {
        hash = hash_word(hash, hash_bytes(real, strlen(real)));
    }
    snprintf(prefix, PATH_MAX, "%.*s/.jplumb-sent-%016" PRIx64 "-", PATH_MAX - 64, *state ? state : folder,
             hash);
}

static uint64_t hash_of_name(const char *path) {
    return hash_bytes(name_in_path(path), strlen(name_in_path(path)));
}

void outbox_journal_path(const Outbox *outbox, const char *recording, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    folder_of(recording, folder);
    journal_prefix(outbox, folder, path);
    snprintf(path + strlen(path), PATH_MAX - strlen(path), "%016" PRIx64, hash_of_name(recording));
}

/* By a copy, since the journal may by now be about the new file of that name too. */
void outbox_inherit_journal(const Outbox *outbox, const char *recording) {
    char earlier[PATH_MAX], path[PATH_MAX];
    struct stat status;
    snprintf(earlier, sizeof earlier, "%s", recording);
    if (!file_rule_strip_aside(name_in_path(earlier))) {
        return;
    }
    outbox_journal_path(outbox, earlier, path);
    int from = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    outbox_journal_path(outbox, recording, path);
    int to = fstat(from, &status) == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (to >= 0) {
        file_copy(from, 0, (uint64_t)status.st_size, to);
    }
    close(to);
    close(from);
}

bool outbox_delete(const Outbox *outbox, const Parcel *parcel) {
    if (!file_rule_delete(parcel->path, &parcel->status)) {
        return false;
    }
    char journal[PATH_MAX];
    outbox_journal_path(outbox, parcel->path, journal);
    unlink(journal);
    return true;
}

size_t outbox_keep_within_limit(const Outbox *outbox, const Table *sent) {
    uint64_t limit = outbox->options->max_size, size = 0;
    Buffer list = {0};
    size_t count = limit && outbox_list(outbox, &list, &(Error){""}) ? BUFFER_COUNT(&list, Parcel) : 0,
           lost = 0;
    const Parcel *parcels = BUFFER_ITEMS(&list, Parcel);
    for (size_t i = 0; i < count; i++) {
        size += parcels[i].is_in_folder ? (uint64_t)parcels[i].status.st_size : 0;
    }
    for (size_t turn = 0; turn < 2 * count && size > limit; turn++) {
        const Parcel *parcel = &parcels[turn % count];
        bool is_sent = table_get(sent, parcel_key(parcel));
        if (parcel->is_in_folder && is_sent == (turn < count) && outbox_delete(outbox, parcel)) {
            size -= (uint64_t)parcel->status.st_size;
            lost += !is_sent;
            if (!is_sent) {
                log_message(LOG_WARN, "deleted %s before all of it was accepted, to stay within --maxsize",
                            parcel->path);
            }
        }
    }
    outbox_free_list(&list);
    return lost;
}

static void forget_in(const Outbox *outbox, const char *folder, const Table *present) {
    char prefix[PATH_MAX];
    journal_prefix(outbox, folder, prefix);
    const char *start = name_in_path(prefix);
    DIR *entries = opendir(*outbox->options->state_folder ? outbox->options->state_folder : folder);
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

void outbox_forget_the_gone(const Outbox *outbox, const Buffer *parcels) {
    Table present = {0};
    bool knows_all = true;
    for (size_t i = 0; i < BUFFER_COUNT(parcels, Parcel); i++) {
        knows_all &= table_put(&present, hash_of_name(BUFFER_ITEMS(parcels, Parcel)[i].path), 1);
    }
    for (size_t i = 0; knows_all && i < outbox->path_count; i++) {
        forget_in(outbox, outbox->paths[i], &present);
    }
    table_free(&present);
}
