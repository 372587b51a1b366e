#pragma once

#include <stdint.h>

/* Nanoseconds since 1970, both ends included. */
typedef struct {
    uint64_t start, end;
} TimeRange;
