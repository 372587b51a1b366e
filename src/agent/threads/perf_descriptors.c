#include "agent/threads/perf_descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

#include "agent/buffer/thread_table.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/quantity.h"

#define QUICKEST_OPEN (2 * MICROSECOND)

enum { HEADROOM = 16384, LOWEST_USEFUL_WATERMARK = 512 };

/* Global, because a perf event's signal can arrive after its recording has ended. */
static struct { atomic_bool was_ours[MOST_DESCRIPTORS]; } process;

DescriptorShare descriptor_share(bool needs_perf) {
    struct rlimit limits = {0};
    getrlimit(RLIMIT_NOFILE, &limits);
    int limit = (int)MIN(limits.rlim_cur, INT_MAX);
    int watermark = needs_perf ? limit / 2 : MAX(MIN(limit / 2, limit - HEADROOM), 0);
    bool is_useless = !needs_perf && watermark < LOWEST_USEFUL_WATERMARK;
    return (DescriptorShare){MIN(watermark, MOST_DESCRIPTORS), (size_t)MIN(watermark / 4 * 3, limit / 4),
                             is_useless || fcntl(watermark, F_GETFD) >= 0,
                             (uint64_t)(limit - watermark) * QUICKEST_OPEN};
}

bool perf_descriptors_init(PerfDescriptors *descriptors) {
    descriptors->slot_of = memory_allocate(MOST_DESCRIPTORS * sizeof *descriptors->slot_of);
    return descriptors->slot_of != NULL;
}

void perf_descriptors_free(PerfDescriptors *descriptors) {
    memory_free((void *)descriptors->slot_of, MOST_DESCRIPTORS * sizeof *descriptors->slot_of);
}

void perf_descriptors_use(PerfDescriptors *descriptors, PerfUse use) {
    descriptors->use = use;
    perf_descriptors_review(descriptors);
}

void perf_descriptors_review(PerfDescriptors *descriptors) {
    if (descriptors->use != PERF_UNUSED) {
        descriptors->share = descriptor_share(descriptors->use == PERF_NEEDED);
    }
}

bool perf_descriptors_open(PerfDescriptors *descriptors, uint32_t slot, PerfRequest request, PerfClock *clock) {
    const DescriptorShare *share = &descriptors->share;
    errno = EMFILE;
    if (share->are_scarce || descriptors->count >= share->most || !perf_open(clock, request)) {
        return false;
    }
    if (clock->fd >= share->watermark) {
        perf_close(clock);
        errno = EMFILE;
        return false;
    }
    descriptors->count++;
    descriptors->slot_of[clock->fd] = slot;
    process.was_ours[clock->fd] = true;
    return true;
}

void perf_descriptors_close(PerfDescriptors *descriptors, PerfClock *clock) {
    descriptors->slot_of[clock->fd] = OTHER_THREADS;
    descriptors->count--;
    perf_close(clock);
}

bool perf_descriptor_was_ours(int fd) {
    return (unsigned)fd < MOST_DESCRIPTORS && process.was_ours[fd];
}

bool thread_has_gone(int error_number) {
    return error_number == ESRCH || error_number == EINVAL || error_number == ENOENT;
}
