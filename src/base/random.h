/* Random numbers for sampling. Safe in a signal handler. */
#pragma once

#include "base/hash.h"

/* A number below `choices`. It is a hash of the seed, so any change of that, such as the next count or a later
 * time, gives an independent number. */
static inline uint64_t random_below(uint64_t seed, uint64_t choices) {
    return (uint64_t)((__uint128_t)hash_word(hash_word(hash_word(0, seed), 0), 0) * choices >> 64);
}

/* Stochastic rounding to a multiple of `unit`: up or down by chance, so that sums are unbiased. */
static inline uint64_t random_round(uint64_t seed, uint64_t amount, uint64_t unit) {
    return (amount + random_below(seed, unit)) / unit * unit;
}
