/* Keeps root from being led astray on the way to an output file. */
#pragma once

#include "attach/target.h"

/* Gives another name for an absolute path, which leads to the same directory for as long as we run. Fails if a
 * link on the way could be the target's. Where the target has no less power than we do, the name is the path
 * itself. */
bool safe_path_resolve(const Target *target, const char *path, char safe_path[PATH_MAX], Error *error);
