#include "os/counters.h"

#include <errno.h>
#include <signal.h>

#include "base/spelling.h"
#include "os/thread.h"

#define SOFTWARE(event)                                                                                        \
    { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event }
#define HARDWARE(event)                                                                                        \
    { PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event }
#define READ_MISSES(cache)                                                                                     \
    {                                                                                                          \
        PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 |                   \
                                PERF_COUNT_HW_CACHE_RESULT_MISS << 16                                          \
    }

/* Context switches can't be sampled one by one: the signal for each wakes the thread, which then switches
 * again. */
const Counter counters[] = {
    {"page-faults", SOFTWARE(PAGE_FAULTS), 1, .least = 1},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), 1, .least = 1},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), 10, .least = 2},
    {"cycles", HARDWARE(CPU_CYCLES), 10000000, .least = 10000},
    {"instructions", HARDWARE(INSTRUCTIONS), 10000000, .least = 10000},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), 1000000, .least = 10000},
    {"branch-misses", HARDWARE(BRANCH_MISSES), 10000, .least = 100},
    {"cache-references", HARDWARE(CACHE_REFERENCES), 100000, .least = 100},
    {"cache-misses", HARDWARE(CACHE_MISSES), 10000, .least = 100},
    {"L1-dcache-load-misses", READ_MISSES(L1D), 100000, .least = 100},
    {"LLC-load-misses", READ_MISSES(LL), 10000, .least = 100},
    {"dTLB-load-misses", READ_MISSES(DTLB), 10000, .least = 100},
};

const size_t counter_count = COUNT_OF(counters);

const Counter *counter_named(const char *name) {
    for (const Counter *counter = counters; counter < counters + counter_count; counter++) {
        if (spelling_same(name, counter->name)) {
            return counter;
        }
    }
    return NULL;
}

Counter counter_of_calls(uintptr_t function) {
    return (Counter){"a breakpoint", {PERF_TYPE_BREAKPOINT, function}, 1, 1, .user_only = true};
}

static bool can_open(const Counter *counter) {
    PerfClock probe;
    bool opened = perf_open(
        &probe, (PerfRequest){thread_id(), SIGSTKFLT, counter->usual, counter->user_only, counter->event});
    if (opened) {
        perf_close(&probe);
    }
    return opened;
}

const char *counter_unsupported_reason(Counter *counter) {
    bool needs_kernel_mode =
        counter->event.type == PERF_TYPE_SOFTWARE && counter->event.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    if (counter->event.type == PERF_TYPE_BREAKPOINT && !BREAKPOINTS_CAN_SIGNAL) {
        return "on this processor a thread can't get past a breakpoint that signals it";
    }
    if (can_open(counter) ||
        (errno == EACCES && !needs_kernel_mode && (counter->user_only = true) && can_open(counter))) {
        return NULL;
    }
    switch (errno) {
    case EACCES:
        return needs_kernel_mode ? "kernel.perf_event_paranoid forbids it; set that to 1 with sysctl"
                                 : "kernel.perf_event_paranoid forbids it; set that to 2 with sysctl";
    case EPERM:
        return "perf_event_open is denied; allow it in the seccomp profile, or add the capability PERFMON";
    case ENOSYS: return "this kernel has no perf_event_open, or a seccomp profile hides it";
    case EMFILE: return "no descriptor is free";
    case ENOSPC: return "a debugger or another profiler holds all of the processor's debug registers";
    default: return "this machine has no such counter, as is usual in a virtual machine";
    }
}
