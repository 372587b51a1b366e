/* Between examining a file and replacing it, another process could put its live recording under that name. So a
 * name is created only where there is none, and a file is touched only by a process that holds its flock and
 * has checked that the file still has the name. */
#include "os/file_rule.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

#include "arch/arch.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/message.h"
#include "base/min_max.h"
#include "base/pattern.h"
#include "os/file.h"
#include "os/file_lock.h"

#define ASIDE ".old-"

enum { MOST_TRIES = 200, MICROSECONDS_BETWEEN_TRIES = 2000, MOST_OTHER_NAMES = 10000 };

typedef enum { REPLACE, MOVE_ASIDE, TAKE_ANOTHER_NAME, REFUSE } ConflictAction;

static int open_existing(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static bool has_name(int fd, const char *path) {
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && file_is_same(&opened, &named);
}

/* A file system without locks can't keep two processes apart. */
static bool take_lock(int fd) {
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Two readings of a process's start time differ slightly. */
bool jvm_is_same(JvmIdentity one, JvmIdentity other) {
    enum { MILLISECONDS_APART = 20 };
    return one.pid && one.pid == other.pid &&
           MAX(one.start_time, other.start_time) - MIN(one.start_time, other.start_time) < MILLISECONDS_APART;
}

static ConflictAction choose_action(int fd, const char *path, const ReplacePolicy *policy, Error *error) {
    Provenance found = policy->identify(fd);
    bool is_recording = found.author == AUTHOR_AGENT || found.author == AUTHOR_OTHER;
    bool is_output = policy->purpose == WRITES_OUTPUT;
    if (is_recording && file_lock_is_held(fd, FILE_LOCK_WRITING)) {
        if (is_output) {
            error_set(error, "%s is a live recording; name another output", path);
        }
        return is_output ? REFUSE : TAKE_ANOTHER_NAME;
    }
    if (!is_recording || policy->force) {
        return REPLACE;
    }
    if (is_output) {
        error_set(error, "%s is a recording, and would be lost; name another output, or give --force", path);
        return REFUSE;
    }
    return policy->purpose == WRITES_NEXT_RECORDING ? TAKE_ANOTHER_NAME
           : jvm_is_same(found.jvm, policy->jvm)    ? REPLACE
                                                    : MOVE_ASIDE;
}

bool file_rule_open(TempFile *temp, const char *path, const ReplacePolicy *policy, Error *error) {
    if (!temp_file_open(temp, path, error)) {
        return false;
    }
    int fd = policy->purpose == WRITES_OUTPUT ? open_existing(temp->path) : -1;
    bool is_refused = fd >= 0 && choose_action(fd, path, policy, error) == REFUSE;
    close(fd);
    if (is_refused) {
        temp_file_discard(temp);
    }
    return !is_refused;
}

bool file_rule_check(const char *pattern, const ReplacePolicy *policy, Error *error) {
    char path[PATH_MAX];
    TempFile temp = {.fd = -1};
    bool is_writable =
        pattern_expand(pattern, getpid(), 0, path, error) && file_rule_open(&temp, path, policy, error);
    temp_file_discard(&temp);
    return is_writable;
}

/* Falls back to link and unlink, since NFS lacks RENAME_NOREPLACE, and then to rename, since some file systems
 * lack hard links too. */
bool file_rule_rename(const char *from, const char *to) {
    enum { NO_REPLACING = 1 };
    struct stat existing;
    if (syscall(SYSTEM_CALL_RENAMEAT2, AT_FDCWD, from, AT_FDCWD, to, NO_REPLACING) == 0) {
        return true;
    }
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    if (errno == EEXIST || lstat(to, &existing) == 0) {
        errno = EEXIST;
        return false;
    }
    return rename(from, to) == 0;
}

bool file_rule_delete(const char *path, const struct stat *seen) {
    struct stat now;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return false;
    }
    bool is_free = take_lock(fd) && !file_lock_is_held(fd, FILE_LOCK_IN_USE) && stat(path, &now) == 0 &&
                   file_is_same(&now, seen) && now.st_size == seen->st_size &&
                   file_time(&now) == file_time(seen);
    bool is_deleted = is_free && unlink(path) == 0;
    int cause = is_free ? errno : EBUSY;
    close(fd);
    errno = cause;
    return is_deleted;
}

uint64_t file_rule_strip_aside(char *name) {
    return pattern_strip_number(name, ASIDE);
}

static uint64_t highest_number_aside(const char *path) {
    char folder[PATH_MAX], name[NAME_MAX + 1];
    uint64_t highest = 0;
    folder_of(path, folder);
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        snprintf(name, sizeof name, "%s", entry->d_name);
        uint64_t number = file_rule_strip_aside(name);
        highest = strcmp(name, name_in_path(path)) == 0 ? MAX(highest, number) : highest;
    }
    if (entries) {
        closedir(entries);
    }
    return highest;
}

static bool name_aside(const char *path, uint64_t number, char aside[PATH_MAX], Error *error) {
    snprintf(aside, PATH_MAX, "%s", path);
    return pattern_insert_number(aside, ASIDE, number, error);
}

/* Only what our agent wrote, since the user may have given other files such names. */
static void delete_aside(const char *path, uint64_t number, const ReplacePolicy *policy) {
    char aside[PATH_MAX];
    struct stat status;
    int fd = name_aside(path, number, aside, &(Error){""}) ? open_existing(aside) : -1;
    Provenance found = fstat(fd, &status) == 0 ? policy->identify(fd) : (Provenance){.author = AUTHOR_NONE};
    if (found.author == AUTHOR_AGENT && !found.is_compressed) {
        file_rule_delete(aside, &status);
    }
    close(fd);
}

/* Uses a hard link where it can, so that the name is never missing. */
static bool move_aside(const char *path, const ReplacePolicy *policy, Error *error) {
    char aside[PATH_MAX];
    uint64_t number = highest_number_aside(path) + 1;
    if (!name_aside(path, number, aside, error)) {
        return false;
    }
    if (link(path, aside) != 0 && !file_rule_rename(path, aside)) {
        return fail(error, "cannot move the recording %s aside: %m", path);
    }
    /* The agent does this at every restart, which is no reason to write in the application's output. */
    log_message(policy->jvm.pid == getpid() ? LOG_DEBUG : LOG_INFO, "the earlier recording %s is now %s",
                name_in_path(path), name_in_path(aside));
    if (number > MOST_MOVED_ASIDE) {
        delete_aside(path, number - MOST_MOVED_ASIDE, policy);
    }
    return true;
}

static bool take_another_name(TempFile *temp, const ReplacePolicy *policy, Error *error) {
    char path[PATH_MAX];
    for (uint64_t number = 1; number < MOST_OTHER_NAMES; number++) {
        memcpy(path, temp->path, sizeof path);
        if (!pattern_insert_number(path, "-", (uint64_t)(policy->jvm.pid ? policy->jvm.pid : getpid()),
                                   error) ||
            (number > 1 && !pattern_insert_number(path, "-", number, error))) {
            return false;
        }
        if (file_rule_rename(temp->temporary, path)) {
            Message text;
            message_set(&text, "another recording has the name %s, so this one is %s", name_in_path(temp->path),
                        name_in_path(path));
            policy->warn ? policy->warn("%s", text.text) : log_message(LOG_WARN, "%s", text.text);
            memcpy(temp->path, path, sizeof path);
            return true;
        }
        if (errno != EEXIST) {
            break;
        }
    }
    return fail(error, "cannot write %s: %m", path);
}

static bool carry_out(ConflictAction action, TempFile *temp, const ReplacePolicy *policy, Error *error) {
    if (action == TAKE_ANOTHER_NAME) {
        return take_another_name(temp, policy, error);
    }
    return action != REFUSE && (action == REPLACE || move_aside(temp->path, policy, error)) &&
           (rename(temp->temporary, temp->path) == 0 || fail(error, "cannot write %s: %m", temp->path));
}

static bool publish(TempFile *temp, const ReplacePolicy *policy, Error *error) {
    for (int tries = 1; !file_rule_rename(temp->temporary, temp->path); tries++) {
        if (errno != EEXIST) {
            return fail(error, "cannot write %s: %m", temp->path);
        }
        int fd = open_existing(temp->path);
        if (fd < 0 && errno == ELOOP) { /* a link that we may not follow */
            return carry_out(REPLACE, temp, policy, error);
        }
        if ((fd < 0 && errno != ENOENT) || tries == MOST_TRIES) {
            bool is_named = policy->purpose == WRITES_OUTPUT
                                ? fail(error, "cannot tell whether %s may be replaced: %m", temp->path)
                                : take_another_name(temp, policy, error);
            close(fd);
            return is_named;
        }
        bool is_locked = fd >= 0 && take_lock(fd) && has_name(fd, temp->path);
        bool is_done =
            is_locked && carry_out(choose_action(fd, temp->path, policy, error), temp, policy, error);
        close(fd);
        if (is_locked) {
            return is_done;
        }
        usleep(MICROSECONDS_BETWEEN_TRIES);
    }
    return true;
}

bool file_rule_publish(TempFile *temp, const ReplacePolicy *policy, Error *error) {
    bool is_published = publish(temp, policy, error);
    if (!is_published) {
        temp_file_discard(temp);
    }
    return is_published;
}

/* Those who follow the rule leave a live file alone, so this needs no lock. */
bool file_rule_renew(TempFile *temp, int fd, Error *error) {
    errno = ENOENT;
    if (has_name(fd, temp->path) && rename(temp->temporary, temp->path) == 0) {
        return true;
    }
    error_set(error, "cannot write %s: %m", temp->path);
    temp_file_discard(temp);
    return false;
}
