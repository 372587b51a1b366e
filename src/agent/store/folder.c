#include "agent/store/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/libc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/file_lock.h"
#include "os/file_rule.h"

enum { MOST_KNOWN = 4096 };

typedef enum { SIBLING_UNKNOWN, SIBLING_FOREIGN, SIBLING_FINISHED, SIBLING_IN_USE, SIBLING_LIVE } SiblingState;

void folder_set(RecordingFolder *folder, const char *pattern, const char *path) {
    folder_of(path, folder->path);
    pattern_shape(pattern, &folder->shape);
    if (!folder->shape.has_fields) {
        snprintf(folder->shape.name, sizeof folder->shape.name, "%s", name_in_path(path)); /* a link's target */
    }
}

/* The time in the recording's header. Modification times are out of order, since rotation finishes a file after
 * it has begun the next. */
static uint64_t start_time_of(int directory, const char *name) {
    int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint64_t time = provenance_of(fd).start_time;
    close(fd);
    return time;
}

uint64_t folder_next_serial(const RecordingFolder *folder) {
    uint64_t next = 0, latest = 0, serial;
    DIR *entries = opendir(folder->path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (!shape_matches(&folder->shape, entry->d_name, getpid(), &serial)) {
            continue;
        }
        /* With a modulus the numbers go round. */
        uint64_t order = folder->shape.modulus ? start_time_of(dirfd(entries), entry->d_name) : serial;
        if (order >= latest) {
            latest = order;
            next = serial + 1;
        }
    }
    if (entries) {
        closedir(entries);
    }
    return next;
}

/* Whether a name matches the pattern. To avoid a clash, a name may have been given a JVM's pid, a number after
 * that, and the mark of a file that was moved aside. If so, `pid` is set, and the file counts only if that JVM
 * wrote it: app-2.jfr may well be another service's. In a name that has a time, any added number is
 * accepted. */
static bool name_fits(const NameShape *shape, const char *whole, uint64_t *pid) {
    enum { MOST_NUMBERS = 3 };
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%s", whole);
    file_rule_strip_aside(name);
    *pid = 0;
    for (int numbers = 0; !shape_matches(shape, name, 0, &(uint64_t){0}); numbers++) {
        if (numbers == MOST_NUMBERS || !(*pid = pattern_strip_number(name, "-"))) {
            return false;
        }
    }
    *pid = shape->has_time ? 0 : *pid;
    return true;
}

bool folder_covers(const RecordingFolder *folder, const char *path) {
    char parent[PATH_MAX];
    struct stat ours, theirs;
    folder_of(path, parent);
    return stat(folder->path, &ours) == 0 && stat(parent, &theirs) == 0 && file_is_same(&ours, &theirs) &&
           name_fits(&folder->shape, name_in_path(path), &(uint64_t){0});
}

static SiblingState examine(const RecordingFolder *folder, int directory, const char *name, uint64_t pid) {
    int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        return SIBLING_UNKNOWN;
    }
    Provenance found = provenance_of(fd);
    bool counts = found.author == AUTHOR_AGENT && !found.is_dump && (!pid || pid == (uint64_t)found.jvm.pid) &&
                  (!folder->only_of.pid || jvm_is_same(found.jvm, folder->only_of));
    SiblingState state = !counts                                    ? SIBLING_FOREIGN
                         : file_lock_is_held(fd, FILE_LOCK_WRITING) ? SIBLING_LIVE
                         : file_lock_is_held(fd, FILE_LOCK_IN_USE)  ? SIBLING_IN_USE
                                                                    : SIBLING_FINISHED;
    close(fd);
    return state;
}

static bool delete_file(const RecordingFolder *folder, const char *name, const struct stat *status) {
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%s", folder->path, name);
    return file_rule_delete(path, status);
}

static void add_candidate(RecordingFolder *folder, const char *name, const struct stat *status) {
    size_t place = folder->oldest_count;
    while (place > 0 && file_time(&folder->oldest[place - 1].status) > file_time(status)) {
        place--;
    }
    folder->has_more |= folder->oldest_count == MOST_OLDEST_FILES;
    if (place < MOST_OLDEST_FILES) {
        folder->oldest_count += folder->oldest_count < MOST_OLDEST_FILES;
        FinishedFile *file = &folder->oldest[place];
        memmove(file + 1, file, (folder->oldest_count - 1 - place) * sizeof *file);
        file->status = *status;
        snprintf(file->name, sizeof file->name, "%s", name);
    }
}

static void consider(RecordingFolder *folder, int directory, const char *name, const struct stat *own,
                     Table *known) {
    struct stat status;
    uint64_t pid = 0;
    bool is_temporary = temp_file_matches_name(name);
    if (!(is_temporary || name_fits(&folder->shape, name, &pid)) ||
        fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        file_is_same(&status, own)) {
        return;
    }
    if (is_temporary) { /* left by a killed process, unless it is locked; an empty one may not be locked yet */
        if (status.st_size) {
            delete_file(folder, name, &status);
        }
        return;
    }
    uint64_t key =
        hash_word(hash_word(hash_word(pid, status.st_ino), (uint64_t)status.st_size), file_time(&status));
    SiblingState state = (SiblingState)table_get(&folder->known, key);
    state = state ? state : examine(folder, directory, name, pid);
    if ((state == SIBLING_FOREIGN || state == SIBLING_FINISHED) && known->count < MOST_KNOWN) {
        table_put(known, key, state);
    }
    if (state == SIBLING_LIVE) {
        folder->live_bytes += (uint64_t)status.st_size;
        folder->live_count++;
    } else if (state >= SIBLING_FINISHED) {
        folder->idle_bytes += (uint64_t)status.st_size;
    }
    if (state == SIBLING_FINISHED) {
        add_candidate(folder, name, &status);
    }
}

static void scan_now(RecordingFolder *folder, int own_fd) {
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct stat own = {0};
    Table known = {0};
    fstat(own_fd, &own);
    folder->idle_bytes = folder->live_bytes = folder->live_count = folder->oldest_count = 0;
    folder->has_more = false;
    DIR *entries = opendir(folder->path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        consider(folder, dirfd(entries), entry->d_name, &own, &known);
    }
    if (entries) {
        closedir(entries);
    }
    table_free(&folder->known);
    folder->known = known;
    folder->next_scan = clock_now() + clock_pause_after(began, 0);
}

void folder_scan(RecordingFolder *folder, int own) {
    enum { FEW_FILES = 256 }; /* then it costs little enough to be exact at each flush */
    if (*folder->path && (folder->known.count < FEW_FILES || clock_now() >= folder->next_scan)) {
        scan_now(folder, own);
    }
}

void folder_add_finished(RecordingFolder *folder, uint64_t size) {
    folder->idle_bytes += size;
    folder->has_more = true;
}

void folder_trim(RecordingFolder *folder, int own, uint64_t room, uint64_t max_age) {
    uint64_t now = clock_read(CLOCK_REALTIME);
    for (bool makes_progress = true;;) {
        bool is_too_much = folder->idle_bytes + folder->live_bytes > room;
        if (!folder->oldest_count && folder->has_more && makes_progress && (is_too_much || max_age)) {
            scan_now(folder, own);
            makes_progress = false;
            continue;
        }
        const FinishedFile *file = folder->oldest;
        if (!folder->oldest_count || !(is_too_much || (max_age && file_time(&file->status) + max_age < now))) {
            return;
        }
        /* Another JVM may have been quicker. */
        if (delete_file(folder, file->name, &file->status) || errno == ENOENT) {
            folder->idle_bytes -= (uint64_t)file->status.st_size;
            makes_progress = true;
        }
        memmove(folder->oldest, file + 1, --folder->oldest_count * sizeof *file);
    }
}

void folder_free(RecordingFolder *folder) {
    table_free(&folder->known);
}
