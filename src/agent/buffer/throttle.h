/* Thins a flood of events without changing what their weights add up to.
 *
 * An event that is lighter than the bar passes with the chance of its weight over the bar, and then weighs as
 * much as the bar. That is right on average for any bar that does not depend on the event. Each recorded event
 * adds to a debt that time pays off, and the bar doubles with each half second of debt. Any thread may call at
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

/* The same, at the interval or at the higher bar that the debt calls for. */
uint64_t throttle_weigh(Throttle *throttle, uint64_t weight, uint64_t interval, uint64_t now);

void throttle_charge(Throttle *throttle, uint32_t frames, uint64_t now);
