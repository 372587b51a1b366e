#include "cli/resources.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/min_max.h"
#include "base/parallel.h"
#include "base/quantity.h"
#include "os/cgroup.h"

static uint64_t limit_of(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

bool resources_claim(Error *error) {
    const char *asked = getenv("JPLUMB_THREADS");
    uint64_t threads = (cgroup_available_millicpus() + 999) / 1000;
    if (asked && *asked &&
        (!quantity_parse(QUANTITY_COUNT, asked, &threads, error) || !threads || threads > MOST_THREADS)) {
        return fail(error, "JPLUMB_THREADS must be a number from 1 to %d", MOST_THREADS);
    }
    parallel_set_threads(threads);
    uint64_t mappable = MIN(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    memory_set_available(MIN(MIN(mappable, installed), cgroup_memory_limit()));
    if (mappable == RLIM_INFINITY) {
        memory_use_huge_pages();
    } else {
#ifdef M_ARENA_MAX
        mallopt(M_ARENA_MAX, 1); /* or each thread would reserve 64 MB */
#endif
    }
    return true;
}
