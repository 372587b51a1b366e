#include "agent/threads/perf_descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

#include "base/min_max.h"
#include "base/quantity.h"

#define QUICKEST_OPEN (2 * MICROSECOND)

enum { HEADROOM = 16384, LOWEST_USEFUL_MARK = 512 };

DescriptorShare descriptor_share(bool needs_perf) {
    struct rlimit limits = {0};
    getrlimit(RLIMIT_NOFILE, &limits);
    int limit = (int)MIN(limits.rlim_cur, INT_MAX);
    int mark = needs_perf ? limit / 2 : MAX(MIN(limit / 2, limit - HEADROOM), 0);
    bool is_useless = !needs_perf && mark < LOWEST_USEFUL_MARK;
    return (DescriptorShare){MIN(mark, MOST_DESCRIPTORS), (size_t)MIN(mark / 4 * 3, limit / 4),
                             is_useless || fcntl(mark, F_GETFD) >= 0, (uint64_t)(limit - mark) * QUICKEST_OPEN};
}
