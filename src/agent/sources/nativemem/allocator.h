/* Asks the process's allocator how much memory it has taken from the kernel and not handed out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t arena, chunks, fast_chunks, mappings, mapped, unused, fast_bytes, used, free, top;
} MallocInfo; /* glibc's struct mallinfo2, which older headers lack */

typedef struct {
    unsigned arena, chunks, fast_chunks, mappings, mapped, unused, fast_bytes, used, free, top;
} OldMallocInfo;

/* The functions that the library of `malloc` has; the others are NULL. */
typedef struct {
    int (*jemalloc_control)(const char *name, void *old, size_t *old_size, void *value, size_t size);
    int (*tcmalloc_property)(const char *name, size_t *value);
    MallocInfo (*info)(void);
    OldMallocInfo (*old_info)(void);
} Allocator;

Allocator allocator_find(void);

/* 0 if it does not tell, as musl's. glibc's visits every free block, and holds each arena's lock meanwhile. */
uint64_t allocator_free_bytes(const Allocator *allocator);
