#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* ours is another */
#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The same numbers in every run. */
static inline uint64_t random_below(uint64_t limit) {
    static uint64_t seed = 0x243f6a8885a308d3u;
    seed ^= seed << 13;
    seed ^= seed >> 7;
    seed ^= seed << 17;
    return seed % limit;
}

/* As likely to have any number of bits. */
static inline uint64_t random_number(void) {
    return random_below(UINT64_MAX) >> random_below(64);
}
