/* What a thread was doing, from a sample's stack and from what the recording says of its state. */
#pragma once

#include "analysis/activity.h"

/* In the order of THREAD_STATES in viewer/data.js. Only a request can be in the last. */
typedef enum {
    THREAD_RUNNING,
    THREAD_AT_LOCK,
    THREAD_AT_SOCKET,
    THREAD_AT_FILE,
    THREAD_WAITING, /* it sleeps, or waits for something else */
    THREAD_IDLE,
    THREAD_PAUSED,
    THREAD_QUEUED,
} SampledState;

/* Set `profile`, and zero the rest. */
typedef struct {
    const Profile *profile;
    Buffer meanings, states_if_asleep;
} ThreadStates;

SampledState thread_state_of(ThreadStates *states, uint32_t stack, LoggedState logged);

SampledState thread_state_of_activity(Activity activity);

void thread_states_free(ThreadStates *states);
