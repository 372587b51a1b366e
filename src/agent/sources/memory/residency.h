/* Counts the resident pages of this process's address ranges. It asks the kernel a few megabytes at a time, and
 * not through /proc/self/smaps, whose reader keeps every mmap waiting while it walks a large heap. */
#pragma once

#include "agent/buffer/thread_table.h"
#include "agent/sources/nativemem/held_blocks.h"

typedef struct {
    uint64_t heap, code, stacks;
} ResidentRegions;

ResidentRegions residency_of_regions(ThreadTable *threads);

/* An estimate for all the blocks that the tracked ones stand for. */
uint64_t residency_of_blocks(const HeldBlocks *held);

/* Of the agent's own memory. */
uint64_t residency_of_agent(void);
