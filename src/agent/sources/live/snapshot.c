#include "agent/sources/live/snapshot.h"

#include "base/memory.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/live_object.h"
#include "jfr/wire.h"

/* The time between censuses grows with the recording, so a short one has enough and a long one not too many. */
#define LONGEST_PERIOD (60 * SECOND)
enum { PERIODS_IN_THE_PAST = 16 };

enum { FRAMES_WHEN_SHORT_OF_ROOM = 8 };

typedef struct Origin {
    uint64_t serial; /* 0 for none */
    uint64_t ticks;
    uint32_t stack, class, thread; /* on the shelf */
    bool truncated;
} Origin;

_Static_assert(sizeof(Origin) == SNAPSHOT_BYTES_FOR_AN_OBJECT, "census.h has its size");

/* The thread's name follows. */
typedef struct {
    uint64_t os_id, java_id;
} ThreadIds;

bool snapshot_init(LiveSnapshot *snapshot, EmitContext *context, LiveTable *table) {
    *snapshot = (LiveSnapshot){context, table, memory_allocate(table->capacity * sizeof(Origin)), .last = 0};
    return snapshot->origins != NULL;
}

void snapshot_free(LiveSnapshot *snapshot) {
    if (snapshot->origins) {
        memory_free(snapshot->origins, snapshot->table->capacity * sizeof(Origin));
    }
}

static void forget(const LiveSnapshot *snapshot, Origin *origin) {
    stack_trie_drop(&snapshot->context->stacks, origin->stack);
    stack_trie_drop(&snapshot->context->stacks, origin->class);
    stack_trie_drop(&snapshot->context->stacks, origin->thread);
    *origin = (Origin){0};
}

static void forget_the_dead(const LiveSnapshot *snapshot) {
    for (uint32_t place = 0; place < snapshot->table->touched; place++) {
        Origin *origin = &snapshot->origins[place];
        if (origin->serial && origin->serial != snapshot->table->places[place].serial) {
            forget(snapshot, origin);
        }
    }
}

static uint32_t shelve_thread(EmitContext *context, uint32_t slot) {
    ThreadTable *threads = &context->buffers->threads;
    buffer_clear(&context->scratch);
    pthread_mutex_lock(&threads->lock);
    ThreadName name = slot_thread_name(&threads->slots[slot]);
    buffer_append(&context->scratch, &(ThreadIds){name.os_id, name.java_id}, sizeof(ThreadIds));
    buffer_append_text(&context->scratch, name.os_name);
    pthread_mutex_unlock(&threads->lock);
    return stack_trie_put(&context->stacks, context->scratch.data, context->scratch.size);
}

void snapshot_add(LiveSnapshot *snapshot, const Event *allocation, uint32_t slot) {
    StackTrie *stacks = &snapshot->context->stacks;
    KindLedger *account = desk_account(snapshot->context, KIND_LIVE);
    Origin *origin = &snapshot->origins[allocation->ticket.place];
    const LiveEntry *tracked = &snapshot->table->places[allocation->ticket.place];
    uint64_t weight = tracked->weight;
    if (tracked->serial != allocation->ticket.serial) {
        account->recorded += allocation->weight; /* and it has died already */
        return;
    }
    forget(snapshot, origin);
    /* Sleeping threads need the shelf too. */
    bool is_short = stacks->count > stacks->capacity / 4 * 3;
    uint32_t count = MIN(allocation->frame_count, is_short ? FRAMES_WHEN_SHORT_OF_ROOM : UINT32_MAX);
    *origin = (Origin){
        .serial = allocation->ticket.serial,
        .ticks = allocation->time - snapshot->context->origin,
        .stack = stack_trie_put(stacks, allocation->frames, count * sizeof(Frame)),
        .class = stack_trie_put(stacks, observed_text(allocation).data, allocation->text_size),
        .thread = shelve_thread(snapshot->context, slot),
        .truncated = allocation->truncated || count < allocation->frame_count,
    };
    bool kept = origin->stack && origin->class && origin->thread;
    *(kept ? &account->recorded : &account->lost[LOSS_MEMORY]) += weight;
    if (!kept) {
        forget(snapshot, origin);
    }
}

static Text unshelve_text(EmitContext *context, uint32_t number, size_t skipped) {
    stack_trie_get(&context->stacks, number, &context->scratch);
    context->names->pools.failed |= context->scratch.failed;
    Text text = text_after(buffer_text(&context->scratch), MIN(skipped, context->scratch.size));
    return (Text){text.data, strnlen(text.data, text.size)};
}

static void write_object(EmitContext *context, bool is_last, uint64_t ticks, const Origin *origin,
                         uint64_t weight) {
    Pools *pools = &context->names->pools;
    uint64_t stack = desk_shelved_stack(context, origin->stack, origin->truncated);
    uint64_t class = pools_class(pools, unshelve_text(context, origin->class, 0));
    Text name = unshelve_text(context, origin->thread, sizeof(ThreadIds));
    ThreadIds ids = context->scratch.size ? *BUFFER_ITEMS(&context->scratch, ThreadIds) : (ThreadIds){0};
    uint64_t thread = pools_thread(pools, &(ThreadName){name, name, ids.os_id, .java_id = ids.java_id});
    live_object_write(&(LiveObjectEvent){ticks, thread, stack, class, weight, origin->ticks}, is_last,
                      context->out);
}

void snapshot_take(LiveSnapshot *snapshot, uint64_t ticks, CensusOccasion occasion) {
    if (!snapshot->origins) {
        return;
    }
    EmitContext *context = snapshot->context;
    LiveTable *table = snapshot->table;
    uint32_t collected = table->collected;
    forget_the_dead(snapshot);
    table->crowded = context->stacks.count > context->stacks.capacity / 2;
    snapshot->first = snapshot->first ? snapshot->first : ticks;
    uint64_t period = MIN((ticks - snapshot->first) / PERIODS_IN_THE_PAST, LONGEST_PERIOD);
    if (occasion == SNAPSHOT_IF_DUE && (collected == snapshot->collected || ticks < snapshot->last + period)) {
        return;
    }
    uint64_t count = 0, bytes = 0;
    bool is_whole = true;
    for (uint32_t place = 0; place < table->touched; place++) {
        const Origin *origin = &snapshot->origins[place];
        const LiveEntry *tracked = &table->places[place];
        uint64_t weight = tracked->weight;
        if (origin->serial && tracked->epoch < collected && tracked->serial == origin->serial) {
            is_whole = is_whole && context->make_room(context->writer, occasion != SNAPSHOT_IF_DUE);
            if (is_whole) {
                write_object(context, occasion == SNAPSHOT_ENDING_FILE, ticks, origin, weight);
            }
            count++;
            bytes += weight;
        }
    }
    if (!is_whole) { /* without its end, it does not count; one that was merely due is tried again */
        desk_account(context, KIND_LIVE)->lost[LOSS_DISK] += occasion == SNAPSHOT_IF_DUE ? 0 : bytes;
        return;
    }
    wire_event(context->out, TYPE_CENSUS, 3, (uint64_t[]){ticks, count, table->heap_used});
    snapshot->collected = collected;
    snapshot->last = ticks;
}
