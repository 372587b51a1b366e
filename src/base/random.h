/* Random numbers for sampling. Safe in a signal handler. */
#pragma once

#include "base/hash.h"

/* Below `choices`. Any change of the seed, such as the next count or a later time, gives a new draw. */
static inline uint64_t random_below(uint64_t seed, uint64_t choices) {
    return (uint64_t)((__uint128_t)hash_word(hash_word(hash_word(0, seed), 0), 0) * choices >> 64);
}

/* To a multiple of `unit`, up or down by chance, so that sums stay right. */
static inline uint64_t random_round(uint64_t seed, uint64_t amount, uint64_t unit) {
    return (amount + random_below(seed, unit)) / unit * unit;
}
