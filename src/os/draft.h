/* A file under a temporary name, beside the name that it is meant for. os/file_rule.h gives it that name. */
#pragma once

#include <limits.h>

#include "base/error.h"

typedef struct {
    int fd;              /* the caller's to close once the draft is published */
    char path[PATH_MAX]; /* with links followed */
    char temporary[PATH_MAX];
} Draft;

/* Refuses a path that could not be written, or that names anything but a regular file. */
bool draft_open(Draft *draft, const char *path, Error *error);
void draft_discard(Draft *draft);

bool draft_is_name_of_one(const char *name);

/* Where a path leads, if its last part is a link that we may follow. One that another user may have planted is
 * not followed, and so gets replaced. */
bool draft_follow_links(const char *path, char target[PATH_MAX], Error *error);
