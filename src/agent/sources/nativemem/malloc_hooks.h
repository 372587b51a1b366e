/* The hooks of malloc and its kin, and of mmap. They sample blocks by their size, and report the frees of
 * those.
 */
#pragma once

#include "arch/arch.h"
#include "options/options.h"

/* An Event's payload. */
typedef struct {
    Address address;     /* by which it is tracked. For a mapping, that is any one of its pages */
    Address start, size; /* of the block */
    uint32_t number;     /* in the block table, or NO_BLOCK_NUMBER */
    bool is_mapping;
} SampledBlock;

void malloc_hooks_start(uint64_t interval, const Options *options);
void malloc_hooks_stop(void);

/* Samples no more densely than this, so that the tracked blocks fit. Any thread may call. */
void malloc_hooks_set_threshold(uint64_t bytes);
