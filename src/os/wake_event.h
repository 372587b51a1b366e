#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Wakes one sleeper. A ring that comes early is kept for the next wait. A zeroed WakeEvent is silent. */
typedef struct {
    atomic_uint is_signalled;
} WakeEvent;

/* Safe in a signal handler. */
void wake_event_signal(WakeEvent *wake);

/* Returns whether the bell rang before the deadline, a clock_now time. */
bool wake_event_wait(WakeEvent *wake, uint64_t deadline);
