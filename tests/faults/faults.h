/* JPLUMB_FAULTS="SEED SPARED ALLOCATION WRITE TIMER GARBAGE" says how often each fault strikes: once in so many
 * times, or never for 0. The first SPARED times it does not, so that a recording can start. At exit, a line on
 * standard error counts them. All is safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { FAULT_ALLOCATION, FAULT_WRITE, FAULT_TIMER, FAULT_GARBAGE, FAULT_COUNT } Fault;

bool fault_strikes(Fault fault);
uint64_t fault_random(void);
