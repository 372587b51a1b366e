#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(Text bytes, Buffer *out) {
    for (size_t at = 0; at < bytes.size; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++) {
            group = group << 8 | (i < bytes.size ? (uint8_t)bytes.data[i] : 0);
        }
        for (size_t i = 0; i < 4; i++) {
            buffer_append_byte(out, at + i <= bytes.size ? (uint8_t)digits[group >> (18 - 6 * i) & 63] : '=');
        }
    }
}

void base64_decode(Text text, Buffer *out) {
    uint32_t bits = 0, count = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *digit = memchr(digits, text.data[at], sizeof digits - 1);
        bits = digit ? bits << 6 | (uint32_t)(digit - digits) : bits;
        count += digit ? 6 : 0;
        if (count >= 8) {
            count -= 8;
            buffer_append_byte(out, (uint8_t)(bits >> count));
        }
    }
}
