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

/* For each byte, its digit's value plus one; 0 if it is no digit. */
static void tabulate(uint8_t values[UINT8_MAX + 1]) {
    for (size_t i = 0; i < sizeof digits - 1; i++) {
        values[(uint8_t)digits[i]] = (uint8_t)(i + 1);
    }
}

void base64_decode(Text text, Buffer *out) {
    uint8_t values[UINT8_MAX + 1] = {0};
    if (!text.size || !buffer_reserve(out, text.size)) {
        return;
    }
    tabulate(values);
    uint8_t *end = out->data + out->size;
    uint32_t bits = 0, count = 0;
    for (size_t at = 0; at < text.size; at++) {
        uint32_t value = values[(uint8_t)text.data[at]];
        if (value) {
            bits = bits << 6 | (value - 1);
            count += 6;
        }
        if (count >= 8) {
            count -= 8;
            *end++ = (uint8_t)(bits >> count);
        }
    }
    out->size = (size_t)(end - out->data);
}
