/* The JVM's -XX flags. */
#pragma once

#include <stdbool.h>

#include "os/guard.h"

typedef struct {
    Address value; /* the address of its value; 0 if this JVM has no such flag */
    bool is_default;
} VmFlag;

VmFlag flag_find(const char *name);
bool flag_is_on(const char *name);

/* A self-check of `is_default`. */
bool flags_check_origins(void);
