/* What the writer lends to the parts that write the kinds other than CPU time, on its thread. */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/writer/code_capture.h"
#include "agent/writer/ledger.h"
#include "agent/writer/stack_trie.h"

typedef struct EmitContext {
    SampleBuffers *buffers;
    Names *names;
    Ledger *ledger;
    CodeCapture *code;
    Buffer *out;
    uint64_t origin; /* the clock_now time of tick 0 */

    /* Call before each event. It may flush, which voids all keys. False if the disk is too far behind,
     * which for an urgent event is as far as for a CPU sample. */
    bool (*make_room)(void *writer, bool is_urgent);
    void *writer;
    bool unbatched; /* each wall-clock sample is an event of its own, of the type that older viewers know */

    StackTrie stacks;
    Buffer scratch;
} EmitContext;

static inline KindLedger *desk_account(const EmitContext *context, KindId id) {
    return &context->ledger->kind_ledgers.of[id];
}

/* Makes room for an event, and counts its weight as recorded or as lost. */
static inline bool desk_admit(const EmitContext *context, KindId id, uint64_t weight) {
    bool room = context->make_room(context->writer, false);
    KindLedger *account = desk_account(context, id);
    *(room ? &account->recorded : &account->lost[LOSS_DISK]) += weight;
    return room;
}

/* Wall-clock samples of one stack, at even steps. */
typedef struct {
    uint64_t first, span; /* in ticks */
    uint64_t count, state;
} WallRun;

/* The last two are keys. */
void desk_write_wall(const EmitContext *context, WallRun run, uint64_t thread, uint64_t stack);

/* The key of a stack on the shelf. Like names_stack it can void other keys, so ask for it first. */
static inline uint64_t desk_shelved_stack(EmitContext *context, uint32_t number, bool truncated) {
    stack_trie_get(&context->stacks, number, &context->scratch);
    context->names->pools.failed |= context->scratch.failed;
    return names_stack(context->names, BUFFER_ITEMS(&context->scratch, Frame),
                       BUFFER_COUNT(&context->scratch, Frame), truncated);
}
