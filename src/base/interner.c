#include "base/interner.h"

#include "base/hash.h"
#include "base/memory.h"

static bool grow_index(Interner *interner) {
    size_t capacity = interner->capacity ? 2 * interner->capacity : 64;
    uint64_t *index = memory_allocate(capacity * sizeof *index);
    if (!index) {
        return false;
    }
    for (size_t i = 0; i < interner->capacity; i++) {
        uint64_t entry = interner->index[i];
        size_t slot = (entry >> 32) & (capacity - 1);
        while (entry && index[slot]) {
            slot = (slot + 1) & (capacity - 1);
        }
        index[slot] |= entry;
    }
    memory_free(interner->index, interner->capacity * sizeof *index);
    interner->index = index;
    interner->capacity = capacity;
    return true;
}

static uint32_t append(Interner *interner, const void *value, size_t size) {
    if (interner->values.size + size > UINT32_MAX || !buffer_reserve(&interner->values, size) ||
        !buffer_reserve(&interner->ends, sizeof(uint32_t))) {
        return 0;
    }
    buffer_append(&interner->values, value, size);
    uint32_t end = (uint32_t)interner->values.size;
    buffer_append(&interner->ends, &end, sizeof end);
    return interner_count(interner);
}

static uint32_t add_hashed(Interner *interner, const void *value, size_t size, uint64_t hash) {
    if (4 * interner->indexed >= 3 * interner->capacity && !grow_index(interner)) {
        return 0;
    }
    size_t slot = hash & (interner->capacity - 1);
    for (uint64_t entry; (entry = interner->index[slot]); slot = (slot + 1) & (interner->capacity - 1)) {
        if (entry >> 32 == hash) {
            Text known = interner_get(interner, (uint32_t)entry);
            if (known.size == size && (size == 0 || memcmp(known.data, value, size) == 0)) {
                return (uint32_t)entry;
            }
        }
    }
    uint32_t number = append(interner, value, size);
    interner->index[slot] = number ? hash << 32 | number : 0;
    interner->indexed += number != 0;
    return number;
}

uint32_t interner_add(Interner *interner, const void *value, size_t size) {
    return add_hashed(interner, value, size, hash_bytes(value, size) >> 32);
}

uint32_t interner_add_by_index(Interner *interner, Buffer *firsts, uint32_t index, const void *value,
                               size_t size) {
    size_t needed = ((size_t)index + 1) * sizeof(uint32_t);
    if (needed > firsts->size && !buffer_extend(firsts, needed - firsts->size)) {
        return 0;
    }
    uint32_t *first = BUFFER_ITEMS(firsts, uint32_t) + index;
    if (!*first) {
        return *first = append(interner, value, size);
    }
    return memcmp(interner->values.data + (*first - 1) * size, value, size) == 0
               ? *first
               : interner_add(interner, value, size);
}

void interner_add_all(Interner *interner, const TextList *values, uint32_t *numbers) {
    size_t count = text_list_count(values);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)(hash_bytes(text_list_at(values, i).data, text_list_at(values, i).size) >> 32);
        if (interner->capacity) {
            __builtin_prefetch(&interner->index[numbers[i] & (interner->capacity - 1)]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i] =
            add_hashed(interner, text_list_at(values, i).data, text_list_at(values, i).size, numbers[i]);
    }
}

void interner_seal(Interner *interner) {
    memory_free(interner->index, interner->capacity * sizeof(uint64_t));
    *interner = (Interner){interner->values, interner->ends, .index = NULL};
}

size_t interner_bytes(const Interner *interner) {
    return interner->values.capacity + interner->ends.capacity + interner->capacity * sizeof(uint64_t);
}

void interner_free(Interner *interner) {
    buffer_free(&interner->values);
    buffer_free(&interner->ends);
    memory_free(interner->index, interner->capacity * sizeof(uint64_t));
    *interner = (Interner){0};
}
