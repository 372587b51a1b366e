/* A file that is written under a temporary name, in the folder of its final name. os/file_rule.h renames
 * it. */
#pragma once

#include <limits.h>

#include "base/error.h"

typedef struct {
    int fd;              /* the caller closes it once the file has its final name */
    char path[PATH_MAX]; /* the final name, with symbolic links followed */
    char temporary[PATH_MAX];
} Draft;

/* Refuses a path that could not be written, or that names anything but a regular file. */
bool draft_open(Draft *draft, const char *path, Error *error);
void draft_discard(Draft *draft);

bool draft_is_name_of_one(const char *name);

/* Follows the symbolic links in a path's last component. A link that another user may have planted is not
 * followed, and so is itself replaced. */
bool draft_follow_links(const char *path, char target[PATH_MAX], Error *error);
