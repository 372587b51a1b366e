/* Ticks follow the monotonic clock, and each chunk's header ties them to the time of day. The two clocks part
 * when the time is set, or the machine is suspended or migrated: a step. */
#pragma once

#include <stdint.h>

/* The time of day at tick 0, as nanoseconds since 1970 and as a clock_now time. */
typedef struct {
    uint64_t since_1970, monotonic;
} TickOrigin;

TickOrigin tick_origin_now(void);

/* How far the time of day has stepped since the origin was right, or 0 if that is too little to matter. */
int64_t time_of_day_step(TickOrigin origin);

/* The time of day at the origin, as the clock would have it now. */
static inline uint64_t time_of_day_at(TickOrigin origin) {
    return origin.since_1970 + (uint64_t)time_of_day_step(origin);
}
