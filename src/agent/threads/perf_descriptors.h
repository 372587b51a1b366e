/* Descriptors are the application's. perf borrows one for each thread, but only while the application is far
 * enough from its limit for us to notice it coming, and give them all back first.
 *
 * The kernel hands out the lowest free number, so the application can't reach the limit without passing a
 * mark below it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_DESCRIPTORS = 65536 };

typedef struct {
    int mark;                 /* ours have lower numbers */
    size_t most;              /* that we may hold */
    bool are_scarce;          /* then we may hold none */
    uint64_t time_to_run_out; /* from the mark to the limit, at the fastest */
} DescriptorShare;

/* As things stand now. If the user asked for what only perf can do, half of the limit is far enough. */
DescriptorShare descriptor_share(bool needs_perf);
