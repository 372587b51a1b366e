/* Steps over encoded values. The result is a slot: the value of a number or key, or the address of anything
 * longer. Every value takes at least a byte, which bounds the work. */
#pragma once

#include "jfr/chunk.h"

/* Reads one value, or one element of an array. */
uint64_t value_read(const Chunk *chunk, Cursor *in, const Member *member, unsigned depth);

/* Reads a whole member, which may be an array. */
static inline uint64_t member_read(const Chunk *chunk, Cursor *in, const Member *member, unsigned depth) {
    if (!member->array) {
        return member->encoding == ENCODING_VARINT ? cursor_varint(in) : value_read(chunk, in, member, depth);
    }
    uint64_t start = (uintptr_t)in->at;
    uint64_t left = chunk_count(chunk, in);
    if (member->encoding == ENCODING_STRUCT && member->type && member->type->is_all_varints &&
        left <= cursor_left(in)) {
        cursor_skip_varints(in, left * member->type->member_count);
        return start;
    }
    for (; left > 0 && !in->failed; left--) {
        value_read(chunk, in, member, depth);
    }
    return start;
}
