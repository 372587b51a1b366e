#include "os/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/libc.h"
#include "os/clock.h"
#include "os/file_lock.h"

enum { MOST_LINKS = 16 };

/* Root follows only root's links. Other users also follow those that the kernel's fs.protected_symlinks would
 * allow. A path under /proc leads into another process's view of the files, where a link's target means
 * something else, so it is never followed. */
static bool may_follow(const char *path) {
    char folder[PATH_MAX];
    struct stat link, parent;
    if (lstat(path, &link) != 0 || !S_ISLNK(link.st_mode) || text_starts_with(text_of(path), "/proc/")) {
        return false;
    }
    folder_of(path, folder);
    return link.st_uid == geteuid() || link.st_uid == 0 ||
           (geteuid() != 0 && stat(folder, &parent) == 0 &&
            (!(parent.st_mode & S_IWOTH) || parent.st_uid == link.st_uid));
}

bool follow_trusted_links(const char *path, char target[PATH_MAX], Error *error) {
    snprintf(target, PATH_MAX, "%s", path);
    for (int links = 0; may_follow(target); links++) {
        char text[PATH_MAX] = "";
        if (readlink(target, text, sizeof text - 1) < 0) {
            return fail(error, "cannot write %s: %m", path);
        }
        size_t kept = *text == '/' ? 0 : (size_t)(name_in_path(target) - target);
        if (links == MOST_LINKS || kept + strlen(text) >= PATH_MAX) {
            return fail(error, "cannot write %s: its symbolic links form a loop, or give too long a path",
                        path);
        }
        memcpy(target + kept, text, strlen(text) + 1);
    }
    return true;
}

bool temp_file_open(TempFile *temp, const char *path, Error *error) {
    struct stat existing;
    temp->fd = -1;
    bool exists = stat(path, &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        return fail(error, "cannot write %s: it is %s", path,
                    S_ISDIR(existing.st_mode) ? "a directory" : "not a regular file");
    }
    if (exists ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT) {
        return fail(error, "cannot write %s: %m", path);
    }
    if (!follow_trusted_links(path, temp->path, error)) {
        return false;
    }
    snprintf(temp->temporary, PATH_MAX, "%.*s.jplumb-%x-%" PRIx64, (int)(name_in_path(temp->path) - temp->path),
             temp->path, (unsigned)getpid(), clock_now());
    temp->fd = open(temp->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (temp->fd < 0) {
        return fail(error, "cannot write %s: %m", path);
    }
    file_lock_take(temp->fd, FILE_LOCK_IN_USE);
    if (exists) {
        fchmod(temp->fd, existing.st_mode & 0666); /* a private file stays private */
    }
    return true;
}

void temp_file_discard(TempFile *temp) {
    if (temp->fd >= 0) {
        unlink(temp->temporary);
        close(temp->fd);
        temp->fd = -1;
    }
}

bool temp_file_matches_name(const char *name) {
    int length = 0;
    sscanf(name, ".jplumb-%*[0-9a-f]-%*[0-9a-f]%n", &length);
    return length && !name[length];
}
