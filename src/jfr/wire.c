#include "jfr/wire.h"

#include "base/base64.h"
#include "base/unicode.h"

static const uint8_t magic[] = {'F', 'L', 'R', 0};

static void store_big_endian(uint8_t *bytes, uint64_t value, size_t width) {
    for (size_t i = width; i-- > 0; value >>= 8) {
        bytes[i] = (uint8_t)value;
    }
}

static uint64_t load_big_endian(const uint8_t *bytes, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

void wire_store_header(uint8_t bytes[JFR_HEADER_SIZE], const ChunkHeader *header) {
    const uint64_t longs[] = {
        header->size,     header->checkpoint,  header->metadata,        header->start_time,
        header->duration, header->start_ticks, header->ticks_per_second};
    memcpy(bytes, magic, sizeof magic);
    store_big_endian(bytes + 4, header->major, 2);
    store_big_endian(bytes + 6, header->minor, 2);
    for (size_t i = 0; i < sizeof longs / sizeof *longs; i++) {
        store_big_endian(bytes + 8 + 8 * i, longs[i], 8);
    }
    store_big_endian(bytes + 64, (uint64_t)header->state << 24 | header->flags, 4);
}

bool wire_load_header(const uint8_t bytes[JFR_HEADER_SIZE], ChunkHeader *header) {
    *header = (ChunkHeader){
        .major = (uint16_t)load_big_endian(bytes + 4, 2),
        .minor = (uint16_t)load_big_endian(bytes + 6, 2),
        .size = load_big_endian(bytes + 8, 8),
        .checkpoint = load_big_endian(bytes + 16, 8),
        .metadata = load_big_endian(bytes + 24, 8),
        .start_time = load_big_endian(bytes + 32, 8),
        .duration = load_big_endian(bytes + 40, 8),
        .start_ticks = load_big_endian(bytes + 48, 8),
        .ticks_per_second = load_big_endian(bytes + 56, 8),
        .state = bytes[64],
        .flags = bytes[67],
    };
    return memcmp(bytes, magic, sizeof magic) == 0;
}

void wire_bytes(Buffer *out, Text bytes) {
    buffer_append_byte(out, bytes.size ? STRING_UTF8 : STRING_EMPTY);
    if (bytes.size) {
        wire_number(out, (bytes.size + 2) / 3 * 4);
        base64_encode(bytes, out);
    }
}

/* Seven bits a byte, except that a ninth byte holds eight. */
void wire_store_padded(uint8_t *bytes, uint64_t value, size_t width) {
    for (size_t i = 0; i + 1 < width; i++, value >>= 7) {
        bytes[i] = (uint8_t)(value | 0x80);
    }
    bytes[width - 1] = (uint8_t)value;
}

static size_t width_of(uint64_t value) {
    size_t width = 1;
    while (width < LONGEST_NUMBER && value >> (7 * width)) {
        width++;
    }
    return width;
}

static void append_padded(Buffer *out, uint64_t value, size_t width) {
    if (buffer_reserve(out, width)) {
        wire_store_padded(out->data + out->size, value, width);
        out->size += width;
    }
}

void wire_number(Buffer *out, uint64_t value) {
    if (out->capacity - out->size < LONGEST_NUMBER || out->failed) {
        append_padded(out, value, width_of(value));
        return;
    }
    uint8_t *at = out->data + out->size;
    for (const uint8_t *last = at + LONGEST_NUMBER - 1; value >> 7 && at < last; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at = (uint8_t)value;
    out->size = (size_t)(at + 1 - out->data);
}

void wire_float(Buffer *out, float value) {
    uint32_t bits;
    uint8_t bytes[sizeof bits];
    memcpy(&bits, &value, sizeof bits);
    store_big_endian(bytes, bits, sizeof bytes);
    buffer_append(out, bytes, sizeof bytes);
}

/* The byte at `start` was set aside for a size. Stores it, and moves what follows if it needs more. */
static void fill_in_size(Buffer *out, size_t start, bool counts_itself) {
    if (out->failed) {
        return;
    }
    size_t body = out->size - start - 1;
    size_t width = width_of(body);
    width = counts_itself ? width_of(body + width_of(body + width)) : width;
    if (width > 1) {
        if (!buffer_extend(out, width - 1)) {
            return;
        }
        memmove(out->data + start + width, out->data + start + 1, body);
    }
    wire_store_padded(out->data + start, body + (counts_itself ? width : 0), width);
}

void wire_string(Buffer *out, Text text) {
    buffer_append_byte(out, STRING_UTF8);
    size_t start = out->size;
    buffer_append_byte(out, 0);
    unicode_append_standard(out, text);
    fill_in_size(out, start, false);
}

size_t wire_begin_record(Buffer *out, uint64_t type) {
    size_t start = out->size;
    buffer_append_byte(out, 0);
    wire_number(out, type);
    return start;
}

void wire_end_record(Buffer *out, size_t start) {
    fill_in_size(out, start, true);
}

void wire_event(Buffer *out, uint64_t type, size_t count, const uint64_t *fields) {
    size_t record = wire_begin_record(out, type);
    for (size_t i = 0; i < count; i++) {
        wire_number(out, fields[i]);
    }
    wire_end_record(out, record);
}

size_t wire_begin_checkpoint(Buffer *out, uint64_t ticks) {
    size_t start = out->size;
    append_padded(out, 0, 4);
    wire_number(out, JFR_CHECKPOINT);
    append_padded(out, ticks, LONGEST_NUMBER);
    wire_number(out, 0); /* its duration */
    append_padded(out, 0, LONGEST_NUMBER);
    buffer_append_byte(out, 0); /* its kind */
    return start;
}

void wire_end_checkpoint(Buffer *out, size_t start) {
    if (!out->failed) {
        wire_store_padded(out->data + start, out->size - start, 4);
    }
}
