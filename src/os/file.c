#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/min_max.h"
#include "base/quantity.h"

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

uint64_t file_time(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

/* Some file systems report no size at all. */
bool file_disk_has_room(int fd, uint64_t size) {
    struct statvfs disk;
    return fstatvfs(fd, &disk) != 0 || !disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize / 2 >= size;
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
