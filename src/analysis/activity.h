/* What a request can be doing, and how to tell that from a stack. */
#pragma once

#include "profile/profile.h"

typedef enum {
    ACTIVITY_RUNNING,
    ACTIVITY_WAITING,
    ACTIVITY_LOCK,
    ACTIVITY_QUEUED, /* between one thread and the next */
    ACTIVITY_UNSEEN, /* no sample explains the time */
    ACTIVITY_PAUSED,
    ACTIVITY_CORE, /* ready to run, and waiting for a core or for its quota */
    ACTIVITY_SOCKET,
    ACTIVITY_FILE,
    ACTIVITY_PROBE, /* in our own probes */
    ACTIVITY_COUNT,
} Activity;

/* What the frames inside the application's innermost method say. */
typedef struct {
    Activity if_waiting;   /* a socket, a file, a probe, or else ACTIVITY_WAITING */
    bool is_own_wait;      /* it sleeps, or waits for a pool, and so not for another thread of its request */
    bool is_pool;          /* other requests have what it waits for */
    bool awaits_publisher; /* it blocks on a Mono or a Flux */
    bool sets_timeout;
} StackMeaning;

/* `cache` begins empty, and is the caller's to free. */
StackMeaning activity_of_stack(const Profile *profile, uint32_t stack, Buffer *cache);
