/* JFR's encodings, for reading bytes that can't be trusted.
 * Reading past the end gives zeros and sets `failed`, so callers check once. */
#pragma once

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

/* Empty if there are too few. */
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
