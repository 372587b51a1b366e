/* The application needs its file descriptors. We open one for each thread's perf event, but only while the
 * application is far enough from its limit that we can close them all before it gets there.
 *
 * The kernel hands out the lowest free number, so the application can't reach the limit without first opening
 * the descriptor at a watermark below it. That one descriptor is what we check. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "os/perf.h"

enum { MOST_DESCRIPTORS = 65536 };

typedef struct {
    atomic_int watermark;             /* our descriptors have lower numbers */
    atomic_size_t most;               /* how many we may hold */
    atomic_bool are_scarce;           /* then we may hold none */
    _Atomic uint64_t time_to_run_out; /* the least time to get from the watermark to the limit */
} DescriptorShare;

bool descriptor_is_open(int fd);

/* Our share at this moment. If the user asked for what only perf can do, the watermark is half of the limit. */
DescriptorShare descriptor_share(bool needs_perf);

typedef enum { PERF_UNUSED, PERF_PREFERRED, PERF_NEEDED } PerfUse;

enum { MOST_RETIRED = 4 };

/* What is not atomic is under the thread table's lock. */
typedef struct {
    PerfUse use;
    DescriptorShare share;
    atomic_size_t count;
    PerfClock retired[MOST_RETIRED];
    size_t retired_count;
    _Atomic uint32_t *slot_of; /* by descriptor, which is all that perf's signal names */
} PerfDescriptors;

bool perf_descriptors_init(PerfDescriptors *descriptors);
void perf_descriptors_free(PerfDescriptors *descriptors);

/* Call before opening any. */
void perf_descriptors_use(PerfDescriptors *descriptors, PerfUse use);

/* Brings the share up to date. */
void perf_descriptors_review(PerfDescriptors *descriptors);

/* Opens a thread's event, stopped. On failure errno says why: EMFILE if it is beyond our share. Opening and
 * closing need no lock. */
bool perf_descriptors_open(PerfDescriptors *descriptors, uint32_t slot, PerfRequest request, PerfClock *clock);
void perf_descriptors_close(PerfDescriptors *descriptors, PerfClock *clock);

/* Closing is slow. So under the lock, the event of a thread that has ended is only retired. Whoever has removed
 * the thread then unlocks with the second function, which closes it. */
void perf_descriptors_retire(PerfDescriptors *descriptors, PerfClock *clock);
void perf_descriptors_unlock_and_close(PerfDescriptors *descriptors, pthread_mutex_t *lock);

/* Whether any recording has had a perf event under this number. Safe in a signal handler. */
bool perf_descriptor_was_ours(int fd);

/* Whether a failure to set up a thread's clock only means that the thread has ended. */
bool thread_has_gone(int error_number);
