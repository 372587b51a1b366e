#include "jfr/row.h"

#include <math.h>

#include "base/base64.h"
#include "jfr/text.h"
#include "jfr/value.h"

static void read_members(Row *row, const Chunk *chunk, const Type *type, Cursor *in) {
    for (uint32_t i = 0; type && !in->failed && i < type->member_count; i++) {
        uint64_t slot = member_read(chunk, in, &type->members[i], 0);
        if (i < MOST_BOUND_MEMBERS) {
            row->slots[i] = slot;
        }
    }
}

bool row_read(Row *row, const Chunk *chunk, const Type *type, Cursor *in) {
    if (type && type->is_all_varints && type->member_count <= MOST_BOUND_MEMBERS && !in->failed) {
        Cursor rest = *in; /* a copy can stay in registers */
        for (uint32_t i = 0, count = type->member_count; i < count; i++) {
            row->slots[i] = cursor_varint(&rest);
        }
        *in = rest;
    } else {
        read_members(row, chunk, type, in);
    }
    row->chunk = chunk;
    row->type = in->failed || !type || !type->member_count ? NULL : type;
    row->end = in->end;
    return row->type != NULL;
}

static const Member *member_at(const Row *row, int position) {
    return position >= 0 && row->type ? &row->type->members[position] : NULL;
}

/* At a member's value: in its pool, or in the row. Only for members whose slot is a key or an address. */
static Cursor locate(const Row *row, int position) {
    const Member *member = member_at(row, position);
    if (member->pooled && !member->array) {
        return chunk_constant(row->chunk, member->type, row->slots[position]);
    }
    return (Cursor){(const uint8_t *)(uintptr_t)row->slots[position], row->end, false};
}

bool row_follow(const Row *row, int position, Row *inner) {
    const Member *member = member_at(row, position);
    bool followable = member && !member->array && (member->pooled || member->encoding == ENCODING_STRUCT);
    Cursor in = followable ? locate(row, position) : (Cursor){.failed = true};
    return row_read(inner, row->chunk, followable ? member->type : NULL, &in);
}

Cursor row_array(const Row *row, int position, uint64_t *count, const Type **type) {
    const Member *member = member_at(row, position);
    bool of_structs = member && member->array && member->encoding == ENCODING_STRUCT;
    Cursor in = of_structs ? locate(row, position) : (Cursor){.failed = true};
    *count = of_structs ? chunk_count(row->chunk, &in) : 0;
    *type = of_structs ? member->type : NULL;
    return in;
}

void row_bytes(const Row *row, int position, Buffer *out) {
    const Member *member = member_at(row, position);
    if (member && !member->array && member->encoding == ENCODING_STRING) {
        Cursor in = locate(row, position);
        bool is_plain = cursor_fixed(&in, 1) == STRING_UTF8;
        base64_decode(cursor_bytes(&in, is_plain ? cursor_varint(&in) : 0), out);
    }
}

static void append_text(const Row *row, int position, unsigned depth, Buffer *out) {
    const Member *member = member_at(row, position);
    if (!member || member->array) {
        return;
    }
    Encoding encoding = member->pooled ? member->type->encoding : member->encoding;
    Row wrapper;
    if (encoding >= ENCODING_STRING) {
        Cursor in = locate(row, position);
        TextOrigin origin = text_decode(&in, encoding, out);
        if (origin.tag == STRING_POOLED) {
            in = chunk_constant(row->chunk, row->chunk->string_type, origin.key);
            text_decode(&in, ENCODING_STRING, out);
        }
    } else if (depth < MOST_NESTING && row_follow(row, position, &wrapper)) {
        append_text(&wrapper, 0, depth + 1, out);
    }
}

void row_text(const Row *row, int position, Buffer *out) {
    append_text(row, position, 0, out);
}

double row_amount(const Row *row, int position) {
    const Member *member = member_at(row, position);
    uint64_t bits = row_number(row, position);
    double amount = (double)(int64_t)bits;
    if (member && member->encoding == ENCODING_FLOAT) {
        float narrow;
        memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
        amount = narrow;
    } else if (member && member->encoding == ENCODING_DOUBLE) {
        memcpy(&amount, &bits, sizeof amount);
    }
    return __builtin_isfinite(amount) && amount > 0 ? amount : 0;
}
