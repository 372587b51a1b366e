/* Writes the ledger of memory: what the resident memory is used for. Always on.
 *
 * The writer takes a reading at the start, for a dump and at the end, and in between as often as a small share
 * of its time allows. Native memory and the allocator are read only while `nativemem` tracks blocks. */
#include <stdlib.h>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/jvm_memory.h"
#include "agent/sources/memory/residency.h"
#include "agent/sources/nativemem/nativemem.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"
#include "os/sandbox.h"

#define SHORTEST_PERIOD (500 * MILLISECOND)
#define LONGEST_ALLOCATOR_DELAY (5 * MILLISECOND)

/* The time until the next reading, in multiples of what the last one cost. */
enum { PAUSE_RATIO = 10000, PAUSE_RATIO_WITH_NATIVE = 200, PAUSE_RATIO_FOR_A_FILE = 100 };

/* A routine reading is put off, for up to so many pauses, while resident memory changes by less than this part
 * of itself. */
enum { MOST_STEADY_PAUSES = 10, STEADY_PART = 100 };

typedef struct {
    HeldBlocks *held;
    const Allocator *allocator;

    /* The writer's. */
    bool has_begun, has_native;
    bool is_heap_shared; /* as ZGC's is */
    MetaspaceCounters metaspace;
    uint64_t read_at, cost, resident; /* of the last reading */
    uint64_t checked_at;              /* when it was last taken or put off */
    uint64_t free_bytes;
    bool is_allocator_slow;
} MemoryLedger;

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)env, (void)error;
    MemoryLedger *ledger = state;
    ledger->held = nativemem_held_blocks(context);
    ledger->allocator = nativemem_allocator(context);
    return true;
}

static uint64_t bytes_in_status(const ProcStatus *status, const char *name) {
    return strtoull(proc_status_field(status->text, name), NULL, 10) * KILOBYTE;
}

/* The application's malloc waits while the allocator counts. If that is slow, only the user's request repeats
 * it. */
static void ask_allocator(MemoryLedger *ledger, bool is_asked_for) {
    if (ledger->has_native && (is_asked_for || !ledger->is_allocator_slow)) {
        uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        ledger->free_bytes = allocator_free_bytes(ledger->allocator);
        ledger->is_allocator_slow = clock_read(CLOCK_THREAD_CPUTIME_ID) - own_cpu > LONGEST_ALLOCATOR_DELAY;
    }
}

static void write_reading(MemoryLedger *ledger, EmitContext *context) {
    ProcStatus status;
    if (ledger->has_native) {
        held_blocks_take_frees(ledger->held);
    }
    uint64_t native = ledger->has_native ? residency_of_blocks(ledger->held) : 0;
    ResidentRegions regions = residency_of_regions(&context->buffers->threads);
    uint64_t metaspace = jvm_memory_metaspace(&ledger->metaspace), agent = residency_of_agent();
    proc_read_status(&status, "/proc/self/status");
    uint64_t resident = bytes_in_status(&status, "VmRSS"), files = bytes_in_status(&status, "RssFile");
    *(ledger->is_heap_shared ? &regions.heap : &files) += bytes_in_status(&status, "RssShmem");
    /* Free blocks need not be resident, so they can explain no more than is left. */
    uint64_t explained = regions.heap + metaspace + regions.code + regions.stacks + native + files + agent;
    uint64_t unused = MIN(ledger->free_bytes, resident - MIN(explained, resident));
    ledger->resident = resident;
    if (resident) {
        wire_event(context->out, TYPE_MEMORY_LEDGER, 11,
                   (uint64_t[]){clock_now() - context->origin, resident, regions.heap, metaspace, regions.code,
                                regions.stacks, native, unused, files, agent, ledger->has_native});
    }
}

static void take_reading(MemoryLedger *ledger, EmitContext *context, bool is_asked_for) {
    if (!ledger->has_begun) {
        ledger->metaspace = jvm_memory_find_metaspace(&context->names->libraries);
        ledger->is_heap_shared = flag_is_on("UseZGC");
    }
    uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    ledger->has_begun = true;
    ledger->has_native = ledger->held->context != NULL;
    if (sandbox_allows(SANDBOX_MINCORE)) {
        ask_allocator(ledger, is_asked_for);
        write_reading(ledger, context);
    }
    ledger->cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - own_cpu;
    ledger->read_at = ledger->checked_at = clock_now();
}

/* Also when `nativemem` has just been added, so that its growth has a beginning. */
static uint64_t tick(void *state, EmitContext *context, uint64_t ticks) {
    (void)ticks;
    MemoryLedger *ledger = state;
    if (!ledger->has_begun || (ledger->held->context && !ledger->has_native)) {
        take_reading(ledger, context, true);
    }
    return UINT64_MAX;
}

static bool routine_reading_is_due(MemoryLedger *ledger, uint64_t now) {
    uint64_t pause = MAX(ledger->cost * PAUSE_RATIO, SHORTEST_PERIOD);
    if (now < ledger->checked_at + pause) {
        return false;
    }
    ledger->checked_at = now;
    uint64_t resident = proc_resident_memory().size;
    return now >= ledger->read_at + MOST_STEADY_PAUSES * pause ||
           MAX(resident, ledger->resident) - MIN(resident, ledger->resident) > resident / STEADY_PART;
}

static void flush(void *state, EmitContext *context, FlushReason reason) {
    MemoryLedger *ledger = state;
    bool is_asked_for = reason == FLUSH_FOR_DUMP || reason == FLUSH_LAST, ends_file = reason == FLUSH_ENDS_FILE;
    uint64_t now = clock_now(), ratio = ends_file ? PAUSE_RATIO_FOR_A_FILE : PAUSE_RATIO_WITH_NATIVE;
    if (is_asked_for ||
        (ends_file || ledger->has_native ? now >= ledger->read_at + MAX(ledger->cost * ratio, SHORTEST_PERIOD)
                                         : routine_reading_is_due(ledger, now))) {
        take_reading(ledger, context, is_asked_for);
    }
}

static const Source memory_source = {
    .name = "memory",
    .state_size = sizeof(MemoryLedger),
    .is_wanted = source_is_always_wanted,
    .prepare = prepare,
    .emitter = {.tick = tick, .flush = flush},
};
REGISTER_SOURCE(memory_source)
