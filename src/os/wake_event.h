#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* An auto-reset event for one waiting thread, on a futex. A signal that comes before the wait is kept for it. A
 * zeroed WakeEvent is not signalled. */
typedef struct {
    atomic_uint is_signalled;
} WakeEvent;

/* Safe in a signal handler. */
void wake_event_signal(WakeEvent *wake);

/* Returns whether the event was signalled before the deadline, a clock_now time. */
bool wake_event_wait(WakeEvent *wake, uint64_t deadline);
