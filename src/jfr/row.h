/* An event or a constant, decoded one level deep. Members are asked for by position, which comes from their
 * names. A member that is absent (position -1), null or damaged reads as zero or as empty, so callers need few
 * checks. */
#pragma once

#include "jfr/chunk.h"

typedef struct {
    const Chunk *chunk;
    const Type *type; /* NULL for a row that is null or damaged */
    const uint8_t *end;
    uint64_t slots[MOST_BOUND_MEMBERS]; /* a number, a key, or the address of anything longer */
} Row;

bool row_read(Row *row, const Chunk *chunk, const Type *type, Cursor *in);

/* Decodes the constant or the struct that a member holds. */
bool row_follow(const Row *row, int position, Row *inner);

/* A member's array: a cursor at its first element, their number and their type. */
Cursor row_array(const Row *row, int position, uint64_t *count, const Type **type);

/* Appends what wire_bytes has written. */
void row_bytes(const Row *row, int position, Buffer *out);

/* Appends a member's text, through keys and through types that only wrap a string. */
void row_text(const Row *row, int position, Buffer *out);

/* An integer or floating-point member; 0 if it is negative or not finite. */
double row_amount(const Row *row, int position);

static inline int row_find(const Row *row, const char *names) {
    return types_member(&row->chunk->types, row->type, names);
}

static inline uint64_t row_number(const Row *row, int position) {
    return position >= 0 && row->type ? row->slots[position] : 0;
}

static inline uint64_t row_named(const Row *row, const char *names) {
    return row_number(row, row_find(row, names));
}

/* Replaces the buffer's content with that member's text. */
static inline Text row_named_text(const Row *row, const char *names, Buffer *scratch) {
    buffer_clear(scratch);
    row_text(row, row_find(row, names), scratch);
    return buffer_text(scratch);
}
