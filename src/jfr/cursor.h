/* JFR's encodings, for reading bytes that can't be trusted.
 * Reading past the end gives zeros and sets `failed`, so callers check once. */
#pragma once

#include <endian.h>

#include "base/buffer.h"

typedef struct {
    const uint8_t *at, *end;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const uint8_t *bytes, size_t size) {
    return (Cursor){bytes, bytes + size, false};
}

static inline size_t cursor_left(const Cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor) {
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Takes `size` bytes. Fails, and returns an empty text, if fewer are left. */
static inline Text cursor_bytes(Cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return (Text){"", 0};
    }
    cursor->at += size;
    return (Text){(const char *)cursor->at - size, size};
}

/* Big-endian. */
static inline uint64_t cursor_fixed(Cursor *cursor, size_t width) {
    Text bytes = cursor_bytes(cursor, width);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        value = value << 8 | (uint8_t)bytes.data[i];
    }
    return value;
}

static inline uint64_t cursor_varint(Cursor *cursor) {
    uint64_t value = 0;
    const uint8_t *at = cursor->at, *end = cursor->end;
    for (unsigned shift = 0; at < end; shift += 7) {
        uint64_t byte = *at++;
        if (byte < 0x80 || shift == 56) {
            cursor->at = at;
            return value | byte << shift;
        }
        value |= (byte & 0x7f) << shift;
    }
    cursor_fail(cursor);
    return 0;
}

/* The next eight bytes, which must be there, as a little-endian word. */
static inline uint64_t cursor_word(const Cursor *cursor) {
    uint64_t word;
    memcpy(&word, cursor->at, sizeof word);
    return le64toh(word);
}

/* The top bit of each byte that ends a varint. */
static inline uint64_t varint_ends(uint64_t word) {
    return ~word & UINT64_C(0x8080808080808080);
}

enum { CURSOR_BLOCK = 64 };

/* A bit for each of the next CURSOR_BLOCK bytes, which must be there: whether its top bit is clear. */
static inline uint64_t cursor_block_ends(const Cursor *cursor) {
    uint64_t ends = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < CURSOR_BLOCK; i += sizeof ends) {
        uint64_t word = cursor_word(&(Cursor){.at = cursor->at + i});
        ends |= varint_ends(word) * UINT64_C(0x0002040810204081) >> 56 << i;
    }
    return ends;
}

/* The ends of the varints that lie whole in the next block; 0 near the cursor's end. A varint of nine bytes can
 * end with its top bit set, so those from the first such one are left out. */
static inline uint64_t cursor_varint_ends(const Cursor *cursor) {
    uint64_t ends = cursor_left(cursor) >= CURSOR_BLOCK ? cursor_block_ends(cursor) : 0, runs = ~ends;
    runs &= runs >> 1;
    runs &= runs >> 2;
    runs &= runs >> 4;
    return ends & ~runs & (runs - 1);
}

void cursor_skip_varints(Cursor *cursor, uint64_t count);
