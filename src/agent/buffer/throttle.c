#include "agent/buffer/throttle.h"

#include "base/hash.h"
#include "base/min_max.h"
#include "base/quantity.h"

/* These allow some 2,000 events a second with stacks of 60 frames, and twice that with shallow ones. */
#define DEBT_FOR_AN_EVENT (250 * MICROSECOND)
#define DEBT_FOR_A_FRAME (4 * MICROSECOND)
#define DEBT_FOR_A_DOUBLING (500 * MILLISECOND)

/* For bytes and nanoseconds, a lower threshold would take many doublings to drop anything. */
enum { LOWEST_RAISED_THRESHOLD = 16384, MOST_DOUBLINGS = 20 };

#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

static uint64_t pass_or_drop(uint64_t draw, uint64_t weight, uint64_t threshold) {
    return (uint64_t)((__uint128_t)draw * threshold >> 64) < weight ? threshold : 0;
}

/* Draws from the golden-ratio sequence, which has less variance than random draws, and does not alias with a
 * periodic pattern of events. */
uint64_t throttle_at(Throttle *throttle, uint64_t weight, uint64_t threshold) {
    return weight >= threshold
               ? weight
               : pass_or_drop(atomic_fetch_add(&throttle->phase, GOLDEN_STEP), weight, threshold);
}

/* A raised threshold depends on the earlier draws. So its own draws are hashed to be independent of them: the
 * golden-ratio sequence would be biased here. */
uint64_t throttle_raise(Throttle *throttle, uint64_t weight, uint64_t threshold) {
    if (!weight || weight >= threshold) {
        return weight;
    }
    uint64_t count = throttle->draws++;
    return pass_or_drop(hash_bytes(&count, sizeof count), weight, threshold);
}

uint64_t throttle_threshold(const Throttle *throttle, uint64_t interval, uint64_t now) {
    uint64_t debt_ends_at = throttle->debt_ends_at;
    uint64_t doublings = debt_ends_at > now ? (debt_ends_at - now) / DEBT_FOR_A_DOUBLING : 0;
    uint64_t lowest = throttle->weighs_counts ? 1 : LOWEST_RAISED_THRESHOLD;
    return doublings ? MAX(interval, lowest) << MIN(doublings, MOST_DOUBLINGS) : 0;
}

uint64_t throttle_weigh(Throttle *throttle, uint64_t weight, uint64_t interval, uint64_t now) {
    return throttle_raise(throttle, throttle_at(throttle, weight, interval),
                          throttle_threshold(throttle, interval, now));
}

void throttle_charge(Throttle *throttle, uint32_t frames, uint64_t now) {
    uint64_t debt_ends_at = throttle->debt_ends_at, debt = DEBT_FOR_AN_EVENT + frames * DEBT_FOR_A_FRAME;
    while (
        !atomic_compare_exchange_weak(&throttle->debt_ends_at, &debt_ends_at, MAX(debt_ends_at, now) + debt)) {
    }
}
