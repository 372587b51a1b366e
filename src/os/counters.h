/* The perf events that can be sampled in place of CPU time. */
#pragma once

#include "os/perf.h"

typedef struct {
    const char *name;
    PerfEvent event;
    uint64_t usual, least; /* events for a sample */
    bool user_only;
} Counter;

extern const Counter counters[];
extern const size_t counter_count;

/* NULL if there is none. */
const Counter *counter_named(const char *name);

Counter counter_of_calls(uintptr_t function);

/* Why this process can't use it, or NULL. If it may not see the kernel, it may change to user mode alone. */
const char *counter_unsupported_reason(Counter *counter);
