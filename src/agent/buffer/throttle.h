/* Thins a flood of events, by sampling them, without changing the expected sum of their weights.
 *
 * An event whose weight is below the threshold passes with probability weight / threshold, and then takes the
 * threshold as its weight. That is unbiased for any threshold that does not depend on the event.
 *
 * The threshold follows the load, as in a leaky bucket. Each recorded event adds its cost, as a time, to a
 * debt, which drains in real time. The threshold doubles with each half second of debt. Any thread may call at
 * any time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed Throttle has no debt. */
typedef struct {
    _Atomic uint64_t debt_ends_at; /* a clock_now time */
    _Atomic uint64_t phase, draws;
    atomic_bool weighs_counts; /* weights are numbers of events, and not bytes or nanoseconds */
} Throttle;

/* Returns the weight to record, or 0. */
uint64_t throttle_at(Throttle *throttle, uint64_t weight, uint64_t threshold);

/* The same, for a threshold that follows the load. */
uint64_t throttle_raise(Throttle *throttle, uint64_t weight, uint64_t threshold);

/* The threshold for throttle_raise that the debt calls for, or 0. */
uint64_t throttle_threshold(const Throttle *throttle, uint64_t interval, uint64_t now);

/* Samples at the interval, and then at that threshold. */
uint64_t throttle_weigh(Throttle *throttle, uint64_t weight, uint64_t interval, uint64_t now);

/* Adds the cost of a recorded event to the debt. */
void throttle_charge(Throttle *throttle, uint32_t frames, uint64_t now);
