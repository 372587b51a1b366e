/* Whole reads and writes. Failures leave errno set. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Copies `size` bytes from an offset of one file to the start of another. */
bool file_copy(int from, uint64_t offset, uint64_t size, int to);

/* Reads the start of a small file, such as one in /proc, as a string. Returns its length, or 0. */
size_t file_read_text(char *text, size_t capacity, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool file_is_same(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* When it was last written, in nanoseconds since 1970. */
uint64_t file_time(const struct stat *status);

/* Whether this file's disk has at least twice so many bytes free, so that as much is left for others. */
bool file_disk_has_room(int fd, uint64_t size);

/* A file without a name, in /tmp. Returns its descriptor, or -1. */
int file_open_scratch(Error *error);
