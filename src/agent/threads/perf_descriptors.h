/* The application needs its file descriptors. We open one for each thread's perf event, but only while the
 * application is far enough from its limit that we can close them all before it gets there.
 *
 * The kernel hands out the lowest free number, so the application can't reach the limit without first opening
 * the descriptor at a watermark below it. That one descriptor is what we check. */
#pragma once

#include <stdatomic.h>

#include "os/perf.h"

enum { MOST_DESCRIPTORS = 65536 };

typedef struct {
    int watermark;            /* our descriptors have lower numbers */
    size_t most;              /* how many we may hold */
    bool are_scarce;          /* then we may hold none */
    uint64_t time_to_run_out; /* the least time to get from the watermark to the limit */
} DescriptorShare;

/* Our share at this moment. If the user asked for what only perf can do, the watermark is half of the limit. */
DescriptorShare descriptor_share(bool needs_perf);

typedef enum { PERF_UNUSED, PERF_PREFERRED, PERF_NEEDED } PerfUse;

/* Under the thread table's lock, except `slot_of`. */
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
