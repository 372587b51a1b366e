/* Keeps root from writing an output file through a symbolic link that the target JVM may have planted. */
#pragma once

#include "attach/target.h"

/* Opens the directory of an absolute path, and returns a path through /proc/self/fd, which later changes of
 * links can't redirect. Fails if the target could have made a link in the path. If the target is no less
 * privileged than we are, the path is returned as it is. */
bool safe_path_resolve(const Target *target, const char *path, char safe_path[PATH_MAX], Error *error);
