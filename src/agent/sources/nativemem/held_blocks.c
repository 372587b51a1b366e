#include "agent/sources/nativemem/held_blocks.h"

#include "base/memory.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"

#define SHORTEST_PERIOD (250 * MILLISECOND)

enum { MOST_BLOCKS = BLOCK_NUMBERS * 3 / 8, MOST_DOUBLINGS_AT_ONCE = 48 };

/* States of a block number that has no HeldBlock. */
enum { UNKNOWN = 0, FREED_BEFORE_ITS_EVENT = UINT16_MAX, AWAITS_FREE = UINT16_MAX - 1 };

bool held_blocks_init(HeldBlocks *held, size_t bytes) {
    if (!held->blocks) {
        held->capacity = (uint32_t)MIN(bytes / sizeof(HeldBlock), MOST_BLOCKS);
        held->blocks = memory_allocate(held->capacity * sizeof(HeldBlock));
    }
    return held->blocks != NULL;
}

void held_blocks_free(HeldBlocks *held) {
    memory_free(held->blocks, held->capacity * sizeof(HeldBlock));
}

void held_blocks_open(HeldBlocks *held, EmitContext *context) {
    held->context = context;
    held->first_ticks = clock_now() - context->origin;
    held->census_due = held->first_ticks + SHORTEST_PERIOD;
}

static void drop_from_trie(const HeldBlocks *held, const HeldBlock *block) {
    stack_trie_drop(&held->context->stacks, block->stack);
    stack_trie_drop(&held->context->stacks, block->thread);
}

/* The last block takes its place. */
static void remove_block(HeldBlocks *held, HeldBlock *block) {
    uint32_t number = block->block.number;
    drop_from_trie(held, block);
    *block = held->blocks[--held->count];
    held->positions[block->block.number] = (uint16_t)(block - held->blocks + 1);
    held->positions[number] = UNKNOWN;
}

static void stop_tracking(HeldBlocks *held, SampledBlock block) {
    held->positions[block.number] = block_table_forget(block.number, block.address) ? UNKNOWN : AWAITS_FREE;
}

/* Readers join a free to its allocation by address and time, so it needs no thread or stack. */
static void write_free(const HeldBlocks *held, const HeldBlock *block) {
    uint64_t ticks = MAX(block_table_freed_at(block->block.number) - held->context->origin, block->ticks + 1);
    if (emit_make_room(held->context, true)) {
        wire_event(held->context->out, TYPE_FREE, 4, (uint64_t[]){ticks, 0, 0, block->block.address});
    }
}

static void take_free(uint32_t number, void *state) {
    HeldBlocks *held = state;
    uint16_t position = held->positions[number];
    if (position == UNKNOWN) {
        held->positions[number] = FREED_BEFORE_ITS_EVENT;
        return;
    }
    if (position <= held->count) {
        HeldBlock *block = &held->blocks[position - 1];
        write_free(held, block);
        remove_block(held, block);
    }
    held->positions[number] = UNKNOWN;
    block_table_reuse(number);
}

void held_blocks_take_frees(HeldBlocks *held) {
    if (held->context) {
        block_table_take_freed(take_free, held);
    }
}

static void set_threshold(HeldBlocks *held, uint64_t bytes) {
    held->threshold = bytes;
    malloc_hooks_set_threshold(bytes);
}

/* Leaves room in the stack trie for other sources. */
static bool is_short_of_room(const HeldBlocks *held) {
    const StackTrie *stacks = &held->context->stacks;
    return held->count == held->capacity ||
           (stacks->count > stacks->capacity / 8 * 5 && held->count > held->capacity / 32);
}

static void make_room(HeldBlocks *held) {
    uint64_t interval = held->context->kinds->interval[KIND_NATIVE_MEMORY];
    uint32_t most = held->count / 4 * 3;
    for (int left = MOST_DOUBLINGS_AT_ONCE; held->count > most && left > 0 && held->threshold >> 48 == 0;
         left--) {
        set_threshold(held, 2 * MAX(held->threshold, interval));
        for (uint32_t i = held->count; i-- > 0;) {
            HeldBlock *block = &held->blocks[i];
            SampledBlock sampled = block->block;
            if (!(block->weight = throttle_at(&held->reservoir, block->weight, held->threshold))) {
                remove_block(held, block);
                stop_tracking(held, sampled);
            }
        }
    }
}

static uint32_t put_stack_in_trie(EmitContext *context, const Event *event) {
    Buffer *frames = &context->scratch;
    buffer_clear(frames);
    buffer_append(frames, event->frames, event->frame_count * sizeof(Frame));
    names_tag_libraries(context->names, BUFFER_ITEMS(frames, Frame), BUFFER_COUNT(frames, Frame));
    return stack_trie_put(&context->stacks, frames->data, frames->size);
}

bool held_blocks_add(HeldBlocks *held, const Event *event, uint32_t thread_slot) {
    EmitContext *context = held->context;
    HeldBlock block = {EVENT_PAYLOAD(SampledBlock, event), event->weight, .truncated = event->truncated};
    uint32_t number = block.block.number;
    if (!context || number == NO_BLOCK_NUMBER) {
        return true;
    }
    block.ticks = event->time - context->origin;
    if (held->positions[number] == FREED_BEFORE_ITS_EVENT) {
        write_free(held, &block);
        held->positions[number] = UNKNOWN;
        block_table_reuse(number);
        return true;
    }
    if (is_short_of_room(held)) {
        make_room(held);
    }
    block.stack = put_stack_in_trie(context, event);
    block.thread = emit_put_thread_in_trie(context, thread_slot);
    if (!block.stack || !block.thread || held->count == held->capacity) {
        drop_from_trie(held, &block);
        stop_tracking(held, block.block);
        return false;
    }
    held->blocks[held->count++] = block;
    held->positions[number] = (uint16_t)held->count;
    return true;
}

typedef struct {
    HeldBlock first; /* with the weight of all, and the time of the oldest */
    uint64_t count;
} BlockSum;

static void add_up(const HeldBlocks *held, Buffer *sums) {
    Table positions = {0};
    for (const HeldBlock *block = held->blocks; block < held->blocks + held->count && !sums->failed; block++) {
        uint64_t key = (uint64_t)block->stack << 32 | block->thread, position = table_get(&positions, key);
        if (position) {
            BlockSum *sum = BUFFER_ITEMS(sums, BlockSum) + position - 1;
            sum->first.weight += block->weight;
            sum->first.ticks = MIN(sum->first.ticks, block->ticks);
            sum->count++;
        } else {
            buffer_append(sums, &(BlockSum){*block, 1}, sizeof(BlockSum));
            sums->failed = sums->failed || !table_put(&positions, key, BUFFER_COUNT(sums, BlockSum));
        }
    }
    table_free(&positions);
}

static bool write_blocks(EmitContext *context, uint64_t ticks, BlockSum sum, bool is_urgent) {
    if (!emit_make_room(context, is_urgent)) {
        return false;
    }
    uint64_t stack = emit_stack_from_trie(context, sum.first.stack, sum.first.truncated);
    uint64_t thread = emit_thread_from_trie(context, sum.first.thread);
    wire_event(context->out, TYPE_HELD_MEMORY, 6,
               (uint64_t[]){ticks, thread, stack, sum.first.weight, sum.count, sum.first.ticks});
    return true;
}

/* Without its last event, a census is ignored. */
void held_blocks_write_census(HeldBlocks *held, bool is_asked_for) {
    EmitContext *context = held->context;
    held_blocks_take_frees(held);
    uint64_t ticks = clock_now() - context->origin;
    Buffer sums = {0};
    if (!is_asked_for) {
        add_up(held, &sums);
    }
    bool is_complete = true, lists_each = is_asked_for || sums.failed;
    size_t count = lists_each ? held->count : BUFFER_COUNT(&sums, BlockSum);
    for (size_t i = 0; i < count && is_complete; i++) {
        BlockSum sum = lists_each ? (BlockSum){held->blocks[i], 1} : BUFFER_ITEMS(&sums, BlockSum)[i];
        is_complete = write_blocks(context, ticks, sum, is_asked_for);
    }
    if (is_complete) {
        wire_event(context->out, TYPE_NATIVE_CENSUS, 2, (uint64_t[]){ticks, count});
    }
    buffer_free(&sums);
    held->census_due = ticks + MAX(emit_snapshot_period(ticks - held->first_ticks), SHORTEST_PERIOD);
    if (held->count < held->capacity / 4 && context->stacks.count < context->stacks.capacity / 4) {
        set_threshold(held, held->threshold / 2);
    }
}
