#include "jfr/cursor.h"

/* The compiler's own is a call, unless it may assume a newer processor. */
static uint64_t count_bits(uint64_t bits) {
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    return ((bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >> 56;
}

void cursor_skip_varints(Cursor *cursor, uint64_t count) {
    Cursor in = *cursor;
    while (count > 0 && !in.failed) {
        uint64_t ends = cursor_varint_ends(&in), found = count_bits(ends);
        if (!found) {
            cursor_varint(&in);
            count--;
        } else if (found <= count) {
            in.at += CURSOR_BLOCK - __builtin_clzll(ends);
            count -= found;
        } else {
            while (--count > 0) {
                ends &= ends - 1;
            }
            in.at += __builtin_ctzll(ends) + 1;
        }
    }
    *cursor = in;
}
