/* Whole reads and writes, and files that appear complete or not at all. Failures leave errno set. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Copies `size` bytes from an offset of one file to the start of another. */
bool file_copy(int from, uint64_t offset, uint64_t size, int to);

/* Reads the start of a small file, such as one in /proc, as a string. Returns its length, or 0. */
size_t file_read_text(char *text, size_t capacity, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

/* A file under a temporary name, beside the one that it will replace. */
typedef struct {
    int fd; /* the caller's to close once the draft is published */
    char path[PATH_MAX];
    char temporary[PATH_MAX];
} Draft;

/* Refuses a path that could not be written, or that names anything but a regular file. */
bool draft_open(Draft *draft, const char *path, Error *error);

/* Gives the draft its name, or discards it. A link of that name is replaced, never followed. */
bool draft_publish(Draft *draft, Error *error);
void draft_discard(Draft *draft);

/* A file without a name, in /tmp. Returns its descriptor, or -1. */
int file_open_scratch(Error *error);
