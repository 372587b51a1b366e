/* Numbers distinct byte strings 1, 2, 3, ... and keeps one copy of each. A zeroed Interner is empty. Values are
 * stored end to end, so if all are arrays of one type, each is aligned for that type. */
#pragma once

#include "base/text_list.h"

typedef struct {
    Buffer values;
    Buffer ends;     /* uint32_t: where each value ends in `values` */
    uint64_t *index; /* open addressing; an entry is `32 bits of hash << 32 | number` */
    size_t capacity, indexed;
} Interner;

/* The value's number, or 0 if memory ran out. The value must not lie inside the interner. */
uint32_t interner_add(Interner *interner, const void *value, size_t size);

/* The same for each value. In a large interner this is faster, as the cache misses overlap. */
void interner_add_all(Interner *interner, const TextList *values, uint32_t *numbers);

/* In place of interner_add, for values of one size that each have a small index, such as a stack's number.
 * `firsts` finds the first value of each index, which is often the only one, with fewer cache misses than
 * hashing. */
uint32_t interner_add_by_index(Interner *interner, Buffer *firsts, uint32_t index, const void *value,
                               size_t size);

/* Valid until the next addition. */
static inline Text interner_get(const Interner *interner, uint32_t number) {
    const uint32_t *ends = BUFFER_ITEMS(&interner->ends, uint32_t);
    uint32_t start = number > 1 ? ends[number - 2] : 0;
    return (Text){(const char *)interner->values.data + start, ends[number - 1] - start};
}

/* Frees what only adding needs. Nothing more may be added. */
void interner_seal(Interner *interner);

size_t interner_bytes(const Interner *interner);
void interner_free(Interner *interner);

static inline uint32_t interner_count(const Interner *interner) {
    return (uint32_t)BUFFER_COUNT(&interner->ends, uint32_t);
}

static inline uint32_t interner_add_text(Interner *interner, Text text) {
    return interner_add(interner, text.data, text.size);
}

/* Where every value is one struct of that type; and where values begin with one, or are arrays of it. */
#define INTERNED(interner, Type, number) ((const Type *)(const void *)(interner)->values.data + ((number)-1))
#define INTERNED_START(interner, Type, number) ((const Type *)(const void *)interner_get(interner, number).data)
