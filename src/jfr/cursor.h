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
    for (unsigned shift = 0; cursor->at < cursor->end; shift += 7) {
        uint64_t byte = *cursor->at++;
        if (byte < 0x80 || shift == 56) {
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

/* Skips eight bytes at a time while at least eight varints remain. */
static inline void cursor_skip_varints(Cursor *cursor, uint64_t count) {
    while (count > 0 && !cursor->failed) {
        uint64_t ends =
            count >= sizeof ends && cursor_left(cursor) >= sizeof ends ? varint_ends(cursor_word(cursor)) : 0;
        if (ends) {
            count -= (ends >> 7) * UINT64_C(0x0101010101010101) >> 56;
            cursor->at += sizeof ends - (size_t)__builtin_clzll(ends) / 8;
        } else {
            cursor_varint(cursor);
            count--;
        }
    }
}

/* Sets `bytes` to the next `count` varints, undecoded, as one word. Returns their size, or 0 if they don't
 * fit. */
static inline size_t cursor_peek_varints(const Cursor *cursor, uint32_t count, uint64_t *bytes) {
    *bytes = cursor_left(cursor) >= sizeof *bytes ? cursor_word(cursor) : UINT64_MAX;
    uint64_t ends = varint_ends(*bytes);
    for (; count > 1; count--) {
        ends &= ends - 1;
    }
    *bytes &= ends ^ (ends - 1);
    return ends ? (size_t)__builtin_ctzll(ends) / 8 + 1 : 0;
}
