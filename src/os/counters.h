/* The perf events that can be sampled in place of CPU time. */
#pragma once

#include "os/perf.h"

typedef struct {
    const char *name;
    PerfEvent event;
    uint64_t usual, least; /* the default and the smallest number of events between samples */
    bool user_only;
} Counter;

extern const Counter counters[];
extern const size_t counter_count;

/* NULL if there is none. */
const Counter *counter_named(const char *name);

/* A hardware breakpoint that counts the calls of a function. */
Counter counter_of_calls(uintptr_t function);

/* Why this process can't use the counter, or NULL. Sets `user_only` if it can only be opened that way. */
const char *counter_unsupported_reason(Counter *counter);
