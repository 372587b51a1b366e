#include "agent/sources/live/snapshot.h"

#include "base/memory.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/live_object.h"
#include "jfr/wire.h"
#include "os/clock.h"

/* The time between snapshots grows with the recording's age, so that a short one has enough and a long one not
 * too many. */
#define LONGEST_PERIOD (60 * SECOND)
enum { AGE_TO_PERIOD_RATIO = 16 };

enum { FRAMES_WHEN_SHORT_OF_ROOM = 8 };

typedef struct ObjectOrigin {
    uint64_t serial; /* 0 for none */
    uint64_t ticks;
    uint32_t stack, class, thread; /* in the stack trie */
    bool truncated;
} ObjectOrigin;

_Static_assert(sizeof(ObjectOrigin) == SNAPSHOT_BYTES_PER_OBJECT, "snapshot.h has its size");

/* The thread's name follows. */
typedef struct {
    uint64_t os_id, java_id;
} ThreadIds;

bool snapshot_init(LiveSnapshot *snapshot, LiveTable *table) {
    snapshot->table = table;
    if (!snapshot->origins) {
        snapshot->origins = memory_allocate(table->capacity * sizeof(ObjectOrigin));
    }
    return snapshot->origins != NULL;
}

void snapshot_open(void *snapshot, EmitContext *context) {
    ((LiveSnapshot *)snapshot)->context = context;
}

void snapshot_free(void *state) {
    LiveSnapshot *snapshot = state;
    if (snapshot->origins) {
        memory_free(snapshot->origins, snapshot->table->capacity * sizeof(ObjectOrigin));
    }
}

static void forget(const LiveSnapshot *snapshot, ObjectOrigin *origin) {
    stack_trie_drop(&snapshot->context->stacks, origin->stack);
    stack_trie_drop(&snapshot->context->stacks, origin->class);
    stack_trie_drop(&snapshot->context->stacks, origin->thread);
    *origin = (ObjectOrigin){0};
}

static void forget_dead_objects(const LiveSnapshot *snapshot) {
    for (uint32_t index = 0; index < snapshot->table->used; index++) {
        ObjectOrigin *origin = &snapshot->origins[index];
        if (origin->serial && origin->serial != snapshot->table->entries[index].serial) {
            forget(snapshot, origin);
        }
    }
}

static uint32_t put_thread_in_trie(EmitContext *context, uint32_t slot) {
    ThreadTable *threads = &context->buffers->threads;
    buffer_clear(&context->scratch);
    pthread_mutex_lock(&threads->lock);
    ThreadName name = slot_thread_name(&threads->slots[slot]);
    buffer_append(&context->scratch, &(ThreadIds){name.os_id, name.java_id}, sizeof(ThreadIds));
    buffer_append_text(&context->scratch, name.os_name);
    pthread_mutex_unlock(&threads->lock);
    return stack_trie_put(&context->stacks, context->scratch.data, context->scratch.size);
}

void snapshot_add(LiveSnapshot *snapshot, const Event *allocation, LiveHandle handle, uint32_t slot) {
    /* A thread that was held up can bring a handle from an earlier recording. */
    if (!handle.serial || !snapshot->context) {
        return;
    }
    StackTrie *stacks = &snapshot->context->stacks;
    KindLedger *ledger = emit_ledger_of(snapshot->context, KIND_LIVE);
    ObjectOrigin *origin = &snapshot->origins[handle.index];
    const LiveEntry *tracked = &snapshot->table->entries[handle.index];
    uint64_t weight = tracked->weight;
    if (tracked->serial != handle.serial) {
        ledger->recorded += allocation->weight; /* and it has died already */
        return;
    }
    forget(snapshot, origin);
    /* Leave room in the stack trie for the wall-clock samples of sleeping threads. */
    bool is_short = stacks->count > stacks->capacity / 4 * 3;
    uint32_t count = MIN(allocation->frame_count, is_short ? FRAMES_WHEN_SHORT_OF_ROOM : UINT32_MAX);
    *origin = (ObjectOrigin){
        .serial = handle.serial,
        .ticks = allocation->time - snapshot->context->origin,
        .stack = stack_trie_put(stacks, allocation->frames, count * sizeof(Frame)),
        .class = stack_trie_put(stacks, event_text(allocation).data, allocation->text_size),
        .thread = put_thread_in_trie(snapshot->context, slot),
        .truncated = allocation->truncated || count < allocation->frame_count,
    };
    bool kept = origin->stack && origin->class && origin->thread;
    *(kept ? &ledger->recorded : &ledger->lost[LOSS_MEMORY]) += weight;
    if (!kept) {
        forget(snapshot, origin);
    }
}

static Text text_from_trie(EmitContext *context, uint32_t number, size_t skipped) {
    stack_trie_get(&context->stacks, number, &context->scratch);
    context->names->pools.failed |= context->scratch.failed;
    Text text = text_after(buffer_text(&context->scratch), MIN(skipped, context->scratch.size));
    return (Text){text.data, strnlen(text.data, text.size)};
}

static void write_object(EmitContext *context, bool is_last, uint64_t ticks, const ObjectOrigin *origin,
                         uint64_t weight) {
    Pools *pools = &context->names->pools;
    uint64_t stack = emit_stack_from_trie(context, origin->stack, origin->truncated);
    uint64_t class = pools_class(pools, text_from_trie(context, origin->class, 0));
    Text name = text_from_trie(context, origin->thread, sizeof(ThreadIds));
    ThreadIds ids = context->scratch.size ? *BUFFER_ITEMS(&context->scratch, ThreadIds) : (ThreadIds){0};
    uint64_t thread = pools_thread(pools, &(ThreadName){name, name, ids.os_id, .java_id = ids.java_id});
    live_object_write(&(LiveObjectEvent){ticks, thread, stack, class, weight, origin->ticks}, is_last,
                      context->out);
}

void snapshot_take(void *state, EmitContext *context, FlushReason reason) {
    LiveSnapshot *snapshot = state;
    uint64_t ticks = clock_now() - context->origin;
    bool is_asked_for = reason >= FLUSH_FOR_DUMP;
    LiveTable *table = snapshot->table;
    uint32_t collected_epochs = table->collected_epochs;
    forget_dead_objects(snapshot);
    table->trie_is_filling = context->stacks.count > context->stacks.capacity / 2;
    snapshot->first = snapshot->first ? snapshot->first : ticks;
    uint64_t period = MIN((ticks - snapshot->first) / AGE_TO_PERIOD_RATIO, LONGEST_PERIOD);
    if (!is_asked_for && (collected_epochs == snapshot->collected_epochs || ticks < snapshot->last + period)) {
        return;
    }
    uint64_t count = 0, bytes = 0;
    bool is_complete = true;
    for (uint32_t index = 0; index < table->used; index++) {
        const ObjectOrigin *origin = &snapshot->origins[index];
        const LiveEntry *tracked = &table->entries[index];
        uint64_t weight = tracked->weight;
        if (origin->serial && tracked->epoch < collected_epochs && tracked->serial == origin->serial) {
            is_complete = is_complete && emit_make_room(context, is_asked_for);
            if (is_complete) {
                write_object(context, reason >= FLUSH_ENDS_FILE, ticks, origin, weight);
            }
            count++;
            bytes += weight;
        }
    }
    if (!is_complete) { /* with no Census event it is ignored; a periodic one is tried again */
        emit_ledger_of(context, KIND_LIVE)->lost[LOSS_DISK] += is_asked_for ? bytes : 0;
        return;
    }
    wire_event(context->out, TYPE_CENSUS, 3, (uint64_t[]){ticks, count, table->heap_used});
    snapshot->collected_epochs = collected_epochs;
    snapshot->last = context->snapshot_ticks = ticks;
}
