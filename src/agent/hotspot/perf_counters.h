/* HotSpot's performance counters, which jstat shows. Their memory is never unmapped, so it is read directly. */
#pragma once

#include "agent/hotspot/layout.h"

/* The address of a counter's value; NULL if there is no such counter, as with -XX:-UsePerfData. */
const volatile void *perf_counter_find(const char *name);

/* 0 for a counter that is missing. Times are in nanoseconds. */
static inline uint64_t perf_counter_read(const volatile void *counter) {
    return counter ? __atomic_load_n((const volatile uint64_t *)counter, __ATOMIC_ACQUIRE) : 0;
}

/* Copies a counter that is a string; empty for one that is missing. */
void perf_counter_read_text(const volatile void *counter, char *text, size_t capacity);
