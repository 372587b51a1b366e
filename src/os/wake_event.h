#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Wakes one sleeper. A ring that comes early is kept for the next wait. A zeroed Bell is silent. */
typedef struct {
    atomic_uint rung;
} Bell;

/* Safe in a signal handler. */
void bell_ring(Bell *bell);

/* Returns whether the bell rang before the deadline, a clock_now time. */
bool bell_wait(Bell *bell, uint64_t deadline);
