/* Counted allocation. All that the agent holds comes from here, so one limit bounds it.
 * Large blocks are mappings: they cost nothing until touched, and go back to the kernel when freed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A block of this size or more starts on a page. */
enum { MEMORY_SMALLEST_MAPPING = 64 * 1024 };

/* For the command, before it allocates. Only blocks of 2 MB or more are then mappings, which saves page faults.
 * So do huge pages, but those round each mapping up. */
void memory_favour_speed(bool uses_huge_pages);

/* Zeroed memory, or NULL if the limit or the system refuses. */
void *memory_allocate(size_t size);

/* Enlarges a block, which may be NULL. The added bytes are undefined. On failure it returns NULL, and the old
 * block stays valid. */
void *memory_grow(void *block, size_t size, size_t new_size);

void memory_free(void *block, size_t size);

/* Counts memory that is held by other means, such as thread stacks. */
bool memory_charge(size_t size);
void memory_refund(size_t size);

/* Returns the previous limit. */
size_t memory_set_limit(size_t limit);
size_t memory_limit(void);

/* What the system allows the command, to plan with. It is not enforced, and in the agent it is SIZE_MAX. */
void memory_set_available(size_t size);
size_t memory_available(void);

/* Between these two, the calling thread's allocations count against a separate budget, as large as the limit,
 * which all such threads share. So making a report can't take memory from a running recording. */
void memory_begin_report(void);
void memory_end_report(void);

size_t memory_used(void);

/* Visits the blocks that are mappings. Another thread may free one meanwhile, so don't read them. */
void memory_visit_mappings(void (*visit)(const void *block, size_t size, void *state), void *state);
