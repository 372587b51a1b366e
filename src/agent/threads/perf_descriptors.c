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

bool descriptor_is_open(int fd) {
    return fcntl(fd, F_GETFD) >= 0;
}

DescriptorShare descriptor_share(bool needs_perf) {
    struct rlimit limits = {0};
    getrlimit(RLIMIT_NOFILE, &limits);
    int limit = (int)MIN(limits.rlim_cur, INT_MAX);
    int watermark = needs_perf ? limit / 2 : MAX(MIN(limit / 2, limit - HEADROOM), 0);
    bool is_useless = !needs_perf && watermark < LOWEST_USEFUL_WATERMARK;
    return (DescriptorShare){MIN(watermark, MOST_DESCRIPTORS), (size_t)MIN(watermark / 4 * 3, limit / 4),
                             is_useless || descriptor_is_open(watermark),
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
        DescriptorShare share = descriptor_share(descriptors->use == PERF_NEEDED);
        descriptors->share.watermark = share.watermark;
        descriptors->share.most = share.most;
        descriptors->share.are_scarce = share.are_scarce;
        descriptors->share.time_to_run_out = share.time_to_run_out;
    }
}

bool perf_descriptors_open(PerfDescriptors *descriptors, uint32_t slot, PerfRequest request, PerfClock *clock) {
    const DescriptorShare *share = &descriptors->share;
    errno = EMFILE;
    if (descriptors->count++ >= share->most || share->are_scarce || !perf_open(clock, request)) {
        descriptors->count--;
        return false;
    }
    if (clock->fd >= share->watermark) {
        perf_close(clock);
        descriptors->count--;
        errno = EMFILE;
        return false;
    }
    descriptors->slot_of[clock->fd] = slot;
    process.was_ours[clock->fd] = true;
    return true;
}

void perf_descriptors_close(PerfDescriptors *descriptors, PerfClock *clock) {
    descriptors->slot_of[clock->fd] = OTHER_THREADS;
    perf_close(clock);
    descriptors->count--;
}

void perf_descriptors_retire(PerfDescriptors *descriptors, PerfClock *clock) {
    if (descriptors->retired_count < MOST_RETIRED) {
        descriptors->retired[descriptors->retired_count++] = *clock;
    } else {
        perf_descriptors_close(descriptors, clock);
    }
}

void perf_descriptors_unlock_and_close(PerfDescriptors *descriptors, pthread_mutex_t *lock) {
    PerfClock retired[MOST_RETIRED];
    size_t count = descriptors->retired_count;
    memcpy(retired, descriptors->retired, count * sizeof *retired);
    descriptors->retired_count = 0;
    pthread_mutex_unlock(lock);
    while (count > 0) {
        perf_descriptors_close(descriptors, &retired[--count]);
    }
}

bool perf_descriptor_was_ours(int fd) {
    return (unsigned)fd < MOST_DESCRIPTORS && process.was_ours[fd];
}

bool thread_has_gone(int error_number) {
    return error_number == ESRCH || error_number == EINVAL || error_number == ENOENT;
}
