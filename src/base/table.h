/* A hash table from any 64-bit key to a non-zero 64-bit value. A zeroed Table is empty.
 * Made for many lookups and few removals: open addressing, at most three quarters full. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

typedef struct {
    uint64_t key;
    uint64_t value; /* 0 in a free slot */
} TableSlot;

typedef struct {
    TableSlot *slots;
    size_t capacity; /* a power of two */
    size_t count;
} Table;

static inline size_t table_home(const Table *table, uint64_t key) {
    __uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15u;
    return (size_t)(product >> 64 ^ product >> 32) & (table->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static inline TableSlot *table_slot(const Table *table, uint64_t key) {
    size_t index = table_home(table, key);
    while (table->slots[index].key != key && table->slots[index].value) {
        index = (index + 1) & (table->capacity - 1);
    }
    return &table->slots[index];
}

/* The key's value, or 0. */
static inline uint64_t table_get(const Table *table, uint64_t key) {
    return table->count ? table_slot(table, key)->value : 0;
}

/* Adds or replaces. False if memory ran out. */
bool table_put(Table *table, uint64_t key, uint64_t value);

/* Makes room for so many keys in all. False if memory ran out. */
bool table_reserve(Table *table, size_t count);

void table_remove(Table *table, uint64_t key);
void table_free(Table *table);

static inline size_t table_bytes(const Table *table) {
    return table->capacity * sizeof(TableSlot);
}
