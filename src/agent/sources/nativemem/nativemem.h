/* Samples native allocation, and tracks the sampled blocks to see which are still held.
 *
 * malloc_hooks.c samples on the application's threads, and keeps the addresses in block_table.c. held_blocks.c
 * has their stacks on the writer's side. unseen.c says which libraries escape the hooks, and allocator.c how
 * much memory the allocator holds free. */
#pragma once

#include "agent/sources/nativemem/allocator.h"
#include "agent/sources/nativemem/held_blocks.h"
#include "agent/sources/source.h"

extern const Source nativemem_source;

/* In that source's state. The allocator has been found by the time that blocks are tracked. */
HeldBlocks *nativemem_held_blocks(const SourceContext *context);
const Allocator *nativemem_allocator(const SourceContext *context);
