/* A file that is written under a temporary name, in the folder of its final name. os/file_rule.h renames
 * it. */
#pragma once

#include <limits.h>

#include "base/error.h"

typedef struct {
    int fd;              /* the caller closes it once the file has its final name */
    char path[PATH_MAX]; /* the final name, with symbolic links followed */
    char temporary[PATH_MAX];
} TempFile;

/* Refuses a path that could not be written, or that names anything but a regular file. */
bool temp_file_open(TempFile *temp, const char *path, Error *error);
void temp_file_discard(TempFile *temp);

bool temp_file_matches_name(const char *name);

/* Follows the symbolic links in a path's last component. A link that another user may have planted is not
 * followed, and so is itself replaced. */
bool follow_trusted_links(const char *path, char target[PATH_MAX], Error *error);
