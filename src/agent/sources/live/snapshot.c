#include "agent/sources/live/snapshot.h"

#include "agent/sources/live/root_paths.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/live_object.h"
#include "jfr/wire.h"
#include "os/clock.h"

enum { FRAMES_WHEN_SHORT_OF_ROOM = 8 };

typedef struct ObjectOrigin {
    uint64_t serial; /* 0 for none */
    uint64_t ticks;
    uint32_t stack, class, thread; /* in the stack trie */
    bool truncated;
} ObjectOrigin;

_Static_assert(sizeof(ObjectOrigin) == SNAPSHOT_BYTES_PER_OBJECT, "snapshot.h has its size");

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
        .thread = emit_put_thread_in_trie(snapshot->context, slot),
        .truncated = allocation->truncated || count < allocation->frame_count,
    };
    bool kept = origin->stack && origin->class && origin->thread;
    *(kept ? &ledger->recorded : &ledger->lost[LOSS_MEMORY]) += weight;
    if (!kept) {
        forget(snapshot, origin);
    }
}

static void write_object(EmitContext *context, bool is_last, uint64_t ticks, const ObjectOrigin *origin,
                         uint64_t weight) {
    Pools *pools = &context->names->pools;
    uint64_t stack = emit_stack_from_trie(context, origin->stack, origin->truncated);
    uint64_t class = pools_class(pools, emit_text_from_trie(context, origin->class));
    uint64_t thread = emit_thread_from_trie(context, origin->thread);
    live_object_write(&(LiveObjectEvent){ticks, thread, stack, class, weight, origin->ticks}, is_last,
                      context->out);
}

/* NULL unless the search has found this very object. */
static const ObjectPath *path_to(const LiveSnapshot *snapshot, const RootPaths *paths, uint32_t index) {
    const ObjectPath *path = paths && index < BUFFER_COUNT(&paths->paths, ObjectPath)
                                 ? BUFFER_ITEMS(&paths->paths, ObjectPath) + index
                                 : NULL;
    return path && path->serial && path->serial == snapshot->origins[index].serial ? path : NULL;
}

static uint64_t key_of_path(const ObjectOrigin *origin, const ObjectPath *path) {
    return hash_word(hash_word(0, (uint64_t)origin->stack << 32 | origin->class),
                     (uint64_t)path->root << 32 | path->references);
}

static void write_path(EmitContext *context, const RootPaths *paths, const ObjectOrigin *origin,
                       const ObjectPath *path, uint64_t bytes) {
    uint64_t stack = emit_stack_from_trie(context, origin->stack, origin->truncated);
    uint64_t class = pools_class(&context->names->pools, emit_text_from_trie(context, origin->class));
    size_t record = wire_begin_record(context->out, TYPE_ROOT_PATH);
    wire_number(context->out, paths->time - context->origin);
    wire_number(context->out, stack);
    wire_number(context->out, class);
    wire_number(context->out, bytes);
    wire_string(context->out, interner_get(&paths->texts, path->root));
    wire_string(context->out, interner_get(&paths->texts, path->references));
    wire_end_record(context->out, record);
}

/* Objects with the same stack, class and path are added up. */
static void write_paths(const LiveSnapshot *snapshot, const RootPaths *paths) {
    EmitContext *context = snapshot->context;
    Table sums = {0};
    bool is_complete = true;
    for (int is_writing = false; is_writing <= true; is_writing++) {
        for (uint32_t index = 0; index < snapshot->table->used; index++) {
            const ObjectPath *path = path_to(snapshot, paths, index);
            uint64_t key = path ? key_of_path(&snapshot->origins[index], path) : 0,
                     bytes = table_get(&sums, key);
            if (path && !is_writing) {
                is_complete &= table_put(&sums, key, bytes + MAX(snapshot->table->entries[index].weight, 1));
            } else if (path && bytes && (is_complete &= emit_make_room(context, true))) {
                write_path(context, paths, &snapshot->origins[index], path, bytes);
                table_remove(&sums, key);
            }
        }
    }
    table_free(&sums);
    wire_event(context->out, TYPE_ROOT_SEARCH, 5,
               (uint64_t[]){paths->time - context->origin, paths->pause, paths->budget,
                            paths->is_finished && is_complete, paths->objects_visited});
}

/* An object with a path is alive, even if no collection has shown that. */
static void write_snapshot(LiveSnapshot *snapshot, FlushReason reason, const RootPaths *paths) {
    EmitContext *context = snapshot->context;
    uint64_t ticks = clock_now() - context->origin;
    bool is_asked_for = reason >= FLUSH_FOR_DUMP;
    LiveTable *table = snapshot->table;
    uint32_t collected_epochs = table->collected_epochs;
    uint64_t count = 0, bytes = 0;
    bool is_complete = true;
    for (uint32_t index = 0; index < table->used; index++) {
        const ObjectOrigin *origin = &snapshot->origins[index];
        const LiveEntry *tracked = &table->entries[index];
        uint64_t weight = tracked->weight;
        if (origin->serial && (tracked->epoch < collected_epochs || path_to(snapshot, paths, index)) &&
            tracked->serial == origin->serial) {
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

void snapshot_take(void *state, EmitContext *context, FlushReason reason) {
    LiveSnapshot *snapshot = state;
    uint64_t ticks = clock_now() - context->origin;
    LiveTable *table = snapshot->table;
    forget_dead_objects(snapshot);
    table->trie_is_filling = context->stacks.count > context->stacks.capacity / 2;
    snapshot->first = snapshot->first ? snapshot->first : ticks;
    uint64_t period = emit_snapshot_period(ticks - snapshot->first);
    bool is_due = table->collected_epochs != snapshot->collected_epochs && ticks >= snapshot->last + period;
    RootPaths *paths = reason >= FLUSH_FOR_DUMP ? atomic_exchange(&table->root_paths, NULL) : NULL;
    if (reason >= FLUSH_FOR_DUMP || is_due) {
        write_snapshot(snapshot, reason, paths);
    }
    if (paths && paths->time >= context->origin) {
        write_paths(snapshot, paths);
    }
    root_paths_free(paths);
}
