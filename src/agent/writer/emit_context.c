#include "agent/writer/emit_context.h"

#include "base/min_max.h"

EventKeys emit_locate(EmitContext *context, const Event *event) {
    bool is_known = event->slot != OTHER_THREADS || !event->tid;
    uint32_t slot = is_known ? event->slot : thread_keys_find_slot(context->thread_keys, event->tid);
    context->buffers->threads.slots[slot].sampled = true;
    return (EventKeys){event->time - context->origin, .slot = slot};
}

bool emit_admit(const EmitContext *context, KindId kind, uint64_t weight) {
    bool has_room = emit_make_room(context, false);
    KindLedger *ledger = emit_ledger_of(context, kind);
    /* A flush can come before the writer has read the counts that say that a kind is in use. */
    ledger->is_enabled |= kind_table[kind].ledger.title != NULL;
    *(has_room ? &ledger->recorded : &ledger->lost[LOSS_DISK]) += weight;
    return has_room;
}

uint64_t emit_thread_key(const EmitContext *context, uint32_t slot, pid_t tid, const MountedThread *mounted) {
    return slot == OTHER_THREADS ? thread_key_without_slot(context->thread_keys, tid, mounted, "ended thread")
                                 : thread_key_at_sample(context->thread_keys, slot, mounted);
}

void emit_resolve(EmitContext *context, const Event *event, uint32_t skipped_frames, EventKeys *keys) {
    keys->stack = names_stack(context->names, event->frames + skipped_frames,
                              event->frame_count - skipped_frames, event->truncated);
    keys->thread = emit_thread_key(context, keys->slot, event->tid, &event->mounted);
}

bool emit_begin(EmitContext *context, const Event *event, EventKeys *keys) {
    *keys = emit_locate(context, event);
    if (!emit_admit(context, event->kind, event->weight)) {
        return false;
    }
    emit_resolve(context, event, 0, keys);
    return true;
}

/* A thread that the JVM has blocked can submit an event of an earlier recording, whose kind may be off now. */
void emit_event(EmitContext *context, const Event *event) {
    const BoundEmitter *emitter = context->emitter_of[event->kind];
    if (emitter) {
        emitter->hooks->emit(emitter->state, context, event);
    }
}

void emit_new_event(EmitContext *context, const Event *event) {
    emit_ledger_of(context, event->kind)->offered++;
    emit_event(context, event);
}

uint32_t emit_find_java_thread(EmitContext *context, uint64_t java_id) {
    ThreadTable *threads = &context->buffers->threads;
    uint32_t *cached = &context->slot_by_java_id[java_id % CACHED_JAVA_THREADS];
    pthread_mutex_lock(&threads->lock);
    uint32_t number = threads->slots[*cached].java_id == java_id ? *cached : threads->used - 1;
    while (number != OTHER_THREADS &&
           (threads->slots[number].java_id != java_id || threads->slots[number].state == SLOT_FREE)) {
        number--;
    }
    pthread_mutex_unlock(&threads->lock);
    return *cached = number;
}

uint64_t emit_stack_from_trie(EmitContext *context, uint32_t number, bool truncated) {
    stack_trie_get(&context->stacks, number, &context->scratch);
    context->names->pools.failed |= context->scratch.failed;
    return names_stack(context->names, BUFFER_ITEMS(&context->scratch, Frame),
                       BUFFER_COUNT(&context->scratch, Frame), truncated);
}

static Text text_from_trie(EmitContext *context, uint32_t number, size_t skipped) {
    stack_trie_get(&context->stacks, number, &context->scratch);
    context->names->pools.failed |= context->scratch.failed;
    Text text = text_after(buffer_text(&context->scratch), MIN(skipped, context->scratch.size));
    return (Text){text.data, strnlen(text.data, text.size)};
}

Text emit_text_from_trie(EmitContext *context, uint32_t number) {
    return text_from_trie(context, number, 0);
}

/* The thread's name follows. */
typedef struct {
    uint64_t os_id, java_id;
} ThreadIds;

uint32_t emit_put_thread_in_trie(EmitContext *context, uint32_t slot) {
    ThreadTable *threads = &context->buffers->threads;
    buffer_clear(&context->scratch);
    pthread_mutex_lock(&threads->lock);
    ThreadName name = slot_thread_name(&threads->slots[slot]);
    buffer_append(&context->scratch, &(ThreadIds){name.os_id, name.java_id}, sizeof(ThreadIds));
    buffer_append_text(&context->scratch, name.os_name);
    pthread_mutex_unlock(&threads->lock);
    return stack_trie_put(&context->stacks, context->scratch.data, context->scratch.size);
}

uint64_t emit_thread_from_trie(EmitContext *context, uint32_t number) {
    Text name = text_from_trie(context, number, sizeof(ThreadIds));
    ThreadIds ids = context->scratch.size ? *BUFFER_ITEMS(&context->scratch, ThreadIds) : (ThreadIds){0};
    return pools_thread(&context->names->pools, &(ThreadName){name, name, ids.os_id, .java_id = ids.java_id});
}

uint64_t emit_snapshot_period(uint64_t age) {
    enum { AGE_TO_PERIOD_RATIO = 16, LONGEST_IN_SECONDS = 60 };
    return MIN(age / AGE_TO_PERIOD_RATIO, LONGEST_IN_SECONDS * SECOND);
}
