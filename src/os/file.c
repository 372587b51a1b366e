#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/libc.h"
#include "os/clock.h"

bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR)) {
            errno = count == 0 ? ENODATA : errno;
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool file_copy(int from, uint64_t offset, uint64_t size, int to) {
    char block[32 * 1024];
    for (uint64_t done = 0; done < size; done += sizeof block) {
        size_t count = MIN(sizeof block, size - done);
        if (!file_read_at(from, block, count, offset + done) || !file_write_at(to, block, count, done)) {
            return false;
        }
    }
    return true;
}

size_t file_read_text(char *text, size_t capacity, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, capacity - 1);
    if (fd >= 0) {
        close(fd);
    }
    text[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

bool draft_open(Draft *draft, const char *path, Error *error) {
    struct stat existing;
    draft->fd = -1;
    bool exists = stat(path, &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        return fail(error, "cannot write %s: it is %s", path,
                    S_ISDIR(existing.st_mode) ? "a directory" : "not a regular file");
    }
    if (exists ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT) {
        return fail(error, "cannot write %s: %m", path);
    }
    snprintf(draft->path, PATH_MAX, "%s", path);
    snprintf(draft->temporary, PATH_MAX, "%.*s.jplumb-%x-%" PRIx64, (int)(name_in_path(path) - path), path,
             (unsigned)getpid(), clock_now());
    draft->fd = open(draft->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (draft->fd < 0) {
        return fail(error, "cannot write %s: %m", path);
    }
    if (exists) {
        fchmod(draft->fd, existing.st_mode & 0666); /* a private file stays private */
    }
    return true;
}

bool draft_publish(Draft *draft, Error *error) {
    if (rename(draft->temporary, draft->path) == 0) {
        return true;
    }
    error_set(error, "cannot write %s: %m", draft->path);
    draft_discard(draft);
    return false;
}

void draft_discard(Draft *draft) {
    if (draft->fd >= 0) {
        unlink(draft->temporary);
        close(draft->fd);
        draft->fd = -1;
    }
}

int file_open_scratch(Error *error) {
    char path[] = "/tmp/.jplumb-XXXXXX";
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        error_set(error, "cannot make a file in /tmp: %m");
    } else {
        unlink(path);
    }
    return fd;
}
