/* What glibc has and musl lacks. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                               \
    __extension__({                                                                                            \
        long result;                                                                                           \
        while ((result = (call)) == -1 && errno == EINTR) {                                                    \
        }                                                                                                      \
        result;                                                                                                \
    })
#endif

/* What follows the last slash. musl's basename may write to its argument. */
static inline char *name_in_path(const char *path) {
    const char *slash = strrchr(path, '/');
    return (char *)(slash ? slash + 1 : path);
}

/* A path to the folder that holds the file. */
static inline void folder_of(const char *path, char folder[PATH_MAX]) {
    snprintf(folder, PATH_MAX, "%.*s.", (int)(name_in_path(path) - path), path);
}
