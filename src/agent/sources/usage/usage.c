/* Records each second the heap in use, the resident memory, and how much the CPU quota has throttled the
 * process. Always on. Only a Java thread may ask for the heap, so the service thread reads that for the writer.
 */
#include "agent/jvmti/jvm.h"
#include "agent/sources/source.h"
#include "jfr/wire.h"
#include "os/cgroup.h"
#include "os/clock.h"

/* Flushes come each second, and for each command too. */
#define SHORTEST_PERIOD (500 * MILLISECOND)

/* A container's quota can be changed while it runs. */
#define QUOTA_PERIOD (30 * SECOND)

typedef struct {
    uint64_t polled_at;
    _Atomic uint64_t heap_time; /* not 0 while `heap` waits for the writer */
    HeapUsage heap;

    /* The writer's. */
    uint64_t written_at, quota_found_at;
    CpuQuota quota;
} Usage;

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context, (void)env;
    ((Usage *)state)->polled_at = clock_now();
}

static uint64_t poll_due(const void *state) {
    return ((const Usage *)state)->polled_at + SECOND;
}

static void poll_heap(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context;
    Usage *usage = state;
    if (clock_now() < poll_due(usage)) {
        return;
    }
    usage->polled_at = clock_now();
    if (env && !usage->heap_time) {
        usage->heap = jvm_heap_usage();
        usage->heap_time = clock_now();
    }
}

static void write_throttling(Usage *usage, Buffer *out, uint64_t now, uint64_t ticks) {
    if (!usage->quota_found_at || now >= usage->quota_found_at + QUOTA_PERIOD) {
        cgroup_find_own_quota(&usage->quota);
        usage->quota_found_at = now;
    }
    Throttling throttling;
    if (cgroup_read_throttling(&usage->quota, &throttling)) {
        wire_event(out, TYPE_CPU_THROTTLING, 4,
                   (uint64_t[]){ticks, throttling.periods, throttling.throttled_periods, throttling.time});
    }
}

/* The first tick comes at the start, which the sums of throttling are counted from. */
static uint64_t tick(void *state, EmitContext *context, uint64_t ticks) {
    Usage *usage = state;
    if (usage->heap_time) {
        HeapUsage heap = usage->heap;
        wire_event(context->out, TYPE_HEAP_USAGE, 4,
                   (uint64_t[]){usage->heap_time - context->origin, heap.used, heap.committed, heap.most});
        usage->heap_time = 0;
    }
    if (!usage->quota_found_at) {
        write_throttling(usage, context->out, clock_now(), ticks);
    }
    return UINT64_MAX;
}

static void flush(void *state, EmitContext *context, FlushReason reason) {
    Usage *usage = state;
    uint64_t now = clock_now(), ticks = now - context->origin;
    if (reason == FLUSH_LAST || now >= usage->written_at + SHORTEST_PERIOD) {
        ResidentMemory resident = proc_resident_memory();
        usage->written_at = now;
        wire_event(context->out, TYPE_RESIDENT_SET, 3, (uint64_t[]){ticks, resident.size, resident.peak});
        write_throttling(usage, context->out, now, ticks);
    }
}

static const Source usage_source = {
    .name = "usage",
    .state_size = sizeof(Usage),
    .replaces = {"jdk.GCHeapMemoryUsage", "jdk.ResidentSetSize", "jdk.ContainerCPUThrottling"},
    .is_wanted = source_is_always_wanted,
    .start = start,
    .poll_due = poll_due,
    .poll = poll_heap,
    .emitter = {.tick = tick, .flush = flush},
};
REGISTER_SOURCE(usage_source)
