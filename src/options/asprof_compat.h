/* What async-profiler's users type that is not in the option table. docs/async-profiler.md lists it all. */
#pragma once

#include <stdbool.h>

/* Whether the option, with or without its dashes, or the event asks for something that jplumb lacks. */
bool asprof_compat_is_unsupported(const char *name);

/* Replaces a name and a value by ours, if they are another way to say the same. The value may be NULL. */
void asprof_compat_translate(const char **name, const char **value);
