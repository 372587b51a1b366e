/* Options and values of async-profiler's that are not in the option table. docs/async-profiler.md lists
 * them. */
#pragma once

#include <stdbool.h>

/* Whether this option (with or without dashes) or event is one of async-profiler's that jplumb lacks. */
bool asprof_compat_is_unsupported(const char *name);

/* Replaces a name and a value by ours, if they are another way to say the same. The value may be NULL. */
void asprof_compat_translate(const char **name, const char **value);
