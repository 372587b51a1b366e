#include "agent/writer/time_of_day.h"

#include "os/clock.h"

#define SMALLEST_STEP ((int64_t)(10 * MILLISECOND))

TickOrigin tick_origin_now(void) {
    return (TickOrigin){clock_read(CLOCK_REALTIME), clock_now()};
}

/* The thread may be preempted between any two readings, so only what lies outside both of them is a step. */
int64_t time_of_day_step(TickOrigin origin) {
    uint64_t before = clock_now();
    uint64_t implied = clock_read(CLOCK_REALTIME) - origin.since_1970 + origin.monotonic;
    int64_t at_least = (int64_t)(implied - clock_now()), at_most = (int64_t)(implied - before);
    return at_least > SMALLEST_STEP ? at_least : at_most < -SMALLEST_STEP ? at_most : 0;
}
