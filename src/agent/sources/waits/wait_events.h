/* The Events that are made of waits. */
#pragma once

#include "agent/buffer/event.h"

/* Event.type for KIND_LOCK, whose own types follow these. The text is the lock's class. */
enum { WAIT_EVENT_MONITOR, WAIT_EVENT_PARK, WAIT_EVENT_LOCK_TYPES };

/* For KIND_WALL, likewise: a virtual thread was off its carrier. */
enum { WAIT_EVENT_UNMOUNTED, WAIT_EVENT_WALL_TYPES };

/* The payload of all three types. WAIT_EVENT_UNMOUNTED uses only the length. */
typedef struct {
    uint64_t length;  /* the true length; the event's weight can be more */
    uint64_t address; /* of the lock */
    uint64_t timeout; /* of a park: nanoseconds, or 0 for none */
    bool is_absolute; /* the timeout is in milliseconds since 1970 */
    bool is_open;     /* the wait goes on after this part */
    pid_t holder_tid; /* at most one of these two is not 0 */
    uint64_t holder_java_id;
} WaitDetails;
