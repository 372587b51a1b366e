/* Divides one request's time among activities and stacks.
 *
 * At each moment the request is on some threads, or on none. On several, it is the earliest that counts, except
 * while that only waits for the others. On none, it waits for the call that it last began, or in a queue. The
 * JVM's pauses and the recorded waits are exact, and the rest is estimated from samples. */
#pragma once

#include "analysis/activity.h"

typedef struct {
    Activity activity;
    uint32_t stack;  /* 0 if there is none. For a pause, that of its culprit */
    uint32_t reason; /* of a pause: a string, or LATE_THREAD, or 0 */
    double time;
    double samples; /* that it rests on; something exact counts as if it were sampled */
    TimeRange range;
} Charge;

#define LATE_THREAD UINT32_MAX

/* Time in which a thread was ready to run comes as ACTIVITY_CORE, and CPU time as ACTIVITY_RUNNING and again as
 * a negative ACTIVITY_CORE. So the sum of the latter is the time that it waited for a core. */
typedef void (*ChargeTaker)(void *state, const Charge *charge);

/* Set the first three fields, and zero the others. */
typedef struct {
    const Profile *profile;
    ChargeTaker take;
    void *state;
    Buffer meanings, parts;
} RequestTimer;

/* Charges the part of a request that lies within a range. */
void request_time_charge(RequestTimer *timer, const Request *request, TimeRange within);

/* Returns false if memory ran out while it was used. */
bool request_timer_free(RequestTimer *timer);
