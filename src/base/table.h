/* A hash table from any 64-bit key to a non-zero 64-bit value. A zeroed Table is empty.
 * Made for many lookups and few removals: open addressing, at most three quarters full. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t value; /* 0 in a free slot */
} TableSlot;

typedef struct {
    TableSlot *slots;
    size_t capacity; /* a power of two */
    size_t count;
} Table;

/* The key's value, or 0. */
uint64_t table_get(const Table *table, uint64_t key);

/* Adds or replaces. False if memory ran out. */
bool table_put(Table *table, uint64_t key, uint64_t value);

void table_remove(Table *table, uint64_t key);
void table_free(Table *table);

static inline size_t table_bytes(const Table *table) {
    return table->capacity * sizeof(TableSlot);
}
