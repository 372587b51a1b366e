/* The writer's side of the tracked blocks: where each was allocated, and its free. From time to time it lists
 * those that are still held. Each such census is complete, so any file of a rotation shows the leaks.
 *
 * When there are too many blocks, a threshold rises. A block that weighs less is kept with a probability of its
 * weight over the threshold, and then weighs as much as the threshold. */
#pragma once

#include "agent/buffer/throttle.h"
#include "agent/sources/nativemem/block_table.h"
#include "agent/sources/nativemem/malloc_hooks.h"
#include "agent/writer/emit_context.h"

typedef struct {
    SampledBlock block;
    uint64_t weight, ticks;
    uint32_t stack, thread; /* in the stack trie */
    bool truncated;
} HeldBlock;

typedef struct {
    EmitContext *context; /* NULL while no blocks are tracked */
    HeldBlock *blocks;
    uint32_t count, capacity;
    uint16_t positions[BLOCK_NUMBERS]; /* for each block number, its index in `blocks` plus one, or a state */
    Throttle reservoir;
    uint64_t threshold;
    uint64_t first_ticks, census_due;
} HeldBlocks;

bool held_blocks_init(HeldBlocks *held, size_t bytes);
void held_blocks_free(HeldBlocks *held);

/* The rest is for the writer thread. */

void held_blocks_open(HeldBlocks *held, EmitContext *context);

/* Call once the event's sample has been written, or was lost. False if there is no room to track it. */
bool held_blocks_add(HeldBlocks *held, const Event *event, uint32_t thread_slot);

/* Drops the blocks that have been freed, and writes a profiler.Free for each. */
void held_blocks_take_frees(HeldBlocks *held);

/* A census that was asked for lists each block. Any other has a sum for each stack and thread. */
void held_blocks_write_census(HeldBlocks *held, bool is_asked_for);
