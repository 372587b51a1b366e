/* The JVM's -XX flags. */
#pragma once

#include <stdbool.h>

#include "os/guard.h"

typedef struct {
    Address value; /* where it is; 0 if this JVM has no such flag */
    bool is_default;
} VmFlag;

VmFlag flag_find(const char *name);
