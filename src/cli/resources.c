#include "cli/resources.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/parallel.h"
#include "base/quantity.h"
#include "os/cgroup.h"
#include "os/file.h"

static uint64_t limit_of(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

/* The shared libraries alone can take tens of megabytes of it. */
static uint64_t free_address_space(void) {
    char pages[32];
    uint64_t limit = limit_of(RLIMIT_AS);
    if (limit != RLIM_INFINITY && file_read_text(pages, sizeof pages, "/proc/self/statm")) {
        limit -= MIN(limit, strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE));
    }
    return limit;
}

static void plan_memory(uint64_t mappable) {
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    memory_set_available(MIN(MIN(mappable, installed), cgroup_memory_limit()));
    memory_favour_speed(mappable == RLIM_INFINITY);
#ifdef M_ARENA_MAX
    /* Each chunk frees as much as the next needs, so malloc should keep it. */
    mallopt(M_MMAP_THRESHOLD, 2 * MEGABYTE);
    mallopt(M_TRIM_THRESHOLD, 16 * MEGABYTE);
    if (mappable != RLIM_INFINITY) {
        mallopt(M_ARENA_MAX, 1); /* or each thread would reserve 64 MB */
    }
#endif
}

void resources_claim(void) {
    enum { MAPPABLE_PER_THREAD = 32 * MEGABYTE }; /* a stack counts in full against these limits, used or not */
    uint64_t mappable = MIN(free_address_space(), limit_of(RLIMIT_DATA));
    const char *asked = getenv("JPLUMB_THREADS");
    uint64_t threads = (cgroup_available_millicpus() + 999) / 1000;
    plan_memory(mappable);
    if (asked && *asked && !quantity_parse(QUANTITY_COUNT, asked, &threads, &(Error){""})) {
        log_message(LOG_WARN, "JPLUMB_THREADS is ignored, as '%s' is not a number", asked);
    }
    parallel_set_threads(MIN(threads, 1 + mappable / MAPPABLE_PER_THREAD));
}
