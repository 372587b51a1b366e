/* Where the constants of one type are in a chunk. They are numbered from 1, in the order of the chunk.
 *
 * Most writers count their keys up, so a key is usually found in an array, which is a tenth the size of a hash
 * table. A zeroed ConstantIndex is empty. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"

typedef struct {
    Buffer offsets; /* uint32_t for each constant: where its value starts */
    uint64_t bytes; /* of all the values */
    Buffer keys;    /* uint64_t for each constant, until the index is finished */

    uint64_t least_key;
    Buffer dense; /* uint32_t for each key from the least: its number, or 0 */
    Table sparse; /* the same, if that array would be mostly empty */
} ConstantIndex;

static inline void constant_index_add(ConstantIndex *index, uint64_t key, uint32_t offset, uint32_t size) {
    buffer_append(&index->keys, &key, sizeof key);
    buffer_append(&index->offsets, &offset, sizeof offset);
    index->bytes += size;
}

/* If a key is defined twice, the first value wins, as in the JDK's reader. False if memory ran out. */
bool constant_index_finish(ConstantIndex *index);
void constant_index_free(ConstantIndex *index);

static inline uint32_t constant_index_count(const ConstantIndex *index) {
    return (uint32_t)BUFFER_COUNT(&index->offsets, uint32_t);
}

/* 0 if there is no such key. */
static inline uint32_t constant_index_find(const ConstantIndex *index, uint64_t key) {
    uint64_t position = key - index->least_key;
    return position < BUFFER_COUNT(&index->dense, uint32_t) ? BUFFER_ITEMS(&index->dense, uint32_t)[position]
                                                            : (uint32_t)table_get(&index->sparse, key);
}

static inline uint32_t constant_index_offset(const ConstantIndex *index, uint32_t number) {
    return BUFFER_ITEMS(&index->offsets, uint32_t)[number - 1];
}
