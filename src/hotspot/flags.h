/* The JVM's -XX flags. */
#pragma once

#include <stdbool.h>

/* Turns a boolean flag on unless the user has set it. Returns whether it is on now. */
bool flag_enable_by_default(const char *name);
