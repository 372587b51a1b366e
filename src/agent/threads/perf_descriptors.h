/* File descriptors are the application's. We open one for each thread's perf event, but only while the
 * application is far enough from its limit that we can close them all before it gets there.
 *
 * The kernel hands out the lowest free number, so the application can't reach the limit without first passing a
 * mark below it. */
#pragma once

#include <stdatomic.h>

#include "os/perf.h"

enum { MOST_DESCRIPTORS = 65536 };

typedef struct {
    int watermark;            /* ours have lower numbers */
    size_t most;              /* that we may hold */
    bool are_scarce;          /* then we may hold none */
    uint64_t time_to_run_out; /* from the mark to the limit, at the fastest */
} DescriptorShare;

/* As things stand now. If the user asked for what only perf can do, half of the limit is far enough. */
DescriptorShare descriptor_share(bool needs_perf);

typedef enum { PERF_UNUSED, PERF_PREFERRED, PERF_NEEDED } PerfUse;

/* Under the thread table's lock, but for `slot_of`. */
typedef struct {
    PerfUse use;
    DescriptorShare share;
    size_t count;
    _Atomic uint32_t *slot_of; /* by descriptor, which is all that perf's signal names */
} PerfDescriptors;

bool perf_descriptors_init(PerfDescriptors *descriptors);
void perf_descriptors_free(PerfDescriptors *descriptors);

/* Call before opening any. */
void perf_descriptors_use(PerfDescriptors *descriptors, PerfUse use);

/* Brings the share up to date. */
void perf_descriptors_review(PerfDescriptors *descriptors);

/* Opens a thread's event, stopped. On failure errno says why: EMFILE if it is beyond our share. */
bool perf_descriptors_open(PerfDescriptors *descriptors, uint32_t slot, PerfRequest request, PerfClock *clock);
void perf_descriptors_close(PerfDescriptors *descriptors, PerfClock *clock);

/* Whether any recording has had a perf event under this number. Safe in a signal handler. */
bool perf_descriptor_was_ours(int fd);

/* Whether a failure to set up a thread's clock only means that the thread has ended. */
bool thread_has_gone(int error_number);
