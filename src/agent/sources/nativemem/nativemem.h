/* Samples native allocation, and tracks the sampled blocks to see which are still held.
 *
 * malloc_hooks.c samples on the application's threads, and keeps the addresses in block_table.c. held_blocks.c
 * has their stacks on the writer's side. unseen.c says which libraries escape the hooks. */
#pragma once

#include "agent/sources/nativemem/held_blocks.h"
#include "agent/sources/source.h"

extern const Source nativemem_source;

/* In that source's state. */
HeldBlocks *nativemem_held_blocks(const SourceContext *context);
