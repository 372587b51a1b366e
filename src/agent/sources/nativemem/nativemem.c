#include "agent/sources/nativemem/nativemem.h"

#include "agent/buffer/memory_shares.h"
#include "agent/hooks/hooks.h"
#include "agent/sources/nativemem/unseen.h"
#include "jfr/wire.h"
#include "os/handler_stack.h"

typedef struct {
    HeldBlocks held;
    UnseenLibraries unseen;
    Allocator allocator;
} NativeMemory;

HeldBlocks *nativemem_held_blocks(const SourceContext *context) {
    return &((NativeMemory *)source_state(context, &nativemem_source))->held;
}

const Allocator *nativemem_allocator(const SourceContext *context) {
    return &((NativeMemory *)source_state(context, &nativemem_source))->allocator;
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)env;
    NativeMemory *memory = state;
    unseen_init(&memory->unseen);
    memory->allocator = allocator_find();
    return (handler_stacks_init() && held_blocks_init(&memory->held, share_of(context->options, SHARE_LIVE))) ||
           fail(error, NO_MEMORY_FOR_SAMPLING);
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)env;
    malloc_hooks_start(context->config->kinds.interval[KIND_NATIVE_MEMORY], context->options);
}

static void stop(void *state) {
    (void)state;
    malloc_hooks_stop();
}

static void release(void *state) {
    NativeMemory *memory = state;
    held_blocks_free(&memory->held);
    interner_free(&memory->unseen.findings);
}

static void open_emitter(void *state, EmitContext *context) {
    if (!context->options->no_free) {
        held_blocks_open(&((NativeMemory *)state)->held, context);
    }
}

/* The frees go first, so that the free of an address is never in a later chunk than its next allocation. */
static void emit(void *state, EmitContext *context, const Event *event) {
    NativeMemory *memory = state;
    EventKeys keys;
    held_blocks_take_frees(&memory->held);
    bool is_recorded = emit_begin(context, event, &keys);
    if (is_recorded) {
        Address address = EVENT_PAYLOAD(SampledBlock, event).address;
        wire_event(context->out, TYPE_MALLOC, 5,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, address, event->weight});
    }
    if (!held_blocks_add(&memory->held, event, keys.slot) && is_recorded) {
        emit_ledger_of(context, KIND_NATIVE_MEMORY)->lost[LOSS_MEMORY] += event->weight;
    }
}

static uint64_t tick(void *state, EmitContext *context, uint64_t ticks) {
    (void)context;
    HeldBlocks *held = &((NativeMemory *)state)->held;
    if (held->context && ticks >= held->census_due) {
        held_blocks_write_census(held, false);
    }
    return held->context ? held->census_due : UINT64_MAX;
}

static void flush(void *state, EmitContext *context, FlushReason reason) {
    NativeMemory *memory = state;
    held_blocks_take_frees(&memory->held);
    if (memory->held.context && reason >= FLUSH_FOR_DUMP) {
        held_blocks_write_census(&memory->held, true);
    }
    unseen_write(&memory->unseen, context, reason >= FLUSH_FOR_DUMP);
}

const Source nativemem_source = {
    .kind = KIND_NATIVE_MEMORY,
    .summary = "malloc, C++ new and anonymous mmap, and what is still held",
    .state_size = sizeof(NativeMemory),
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .release = release,
    .emitter = {.uses_stack_trie = true, .open = open_emitter, .emit = emit, .tick = tick, .flush = flush},
    .process = {.needs_maintenance = hooks_need_maintenance, .maintain = hooks_maintain},
};
REGISTER_SOURCE(nativemem_source)
