/* What a chunk's metadata says, in one shape for every version of the format. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/interner.h"
#include "base/table.h"
#include "jfr/constant_index.h"
#include "jfr/cursor.h"
#include "jfr/wire.h"

enum {
    MOST_TYPES = 65536,
    MOST_NESTING = 16,
    MOST_BOUND_MEMBERS = 32, /* later members of a type are decoded, but have no name */
    FOUND_MEMBERS = 32,
};

typedef enum {
    ENCODING_STRUCT,
    ENCODING_8 = 1, /* for the fixed widths, the value is the number of bytes */
    ENCODING_16 = 2,
    ENCODING_32 = 4,
    ENCODING_64 = 8,
    ENCODING_VARINT,
    ENCODING_FLOAT,
    ENCODING_DOUBLE,
    ENCODING_STRING,
    ENCODING_OLD_UTF8,
    ENCODING_OLD_UTF16,
} Encoding;

/* What a member's annotations say that its number means. */
typedef enum {
    UNIT_NONE,
    UNIT_TICK_STAMP,
    UNIT_TICK_SPAN,
    UNIT_EPOCH_MILLISECONDS,
    UNIT_NANOSECONDS,
    UNIT_MICROSECONDS,
    UNIT_MILLISECONDS,
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_BITS,
    UNIT_FRACTION,
} MemberUnit;

typedef struct Type Type;

typedef struct {
    uint32_t name; /* in Types.names */
    Encoding encoding;
    MemberUnit unit;
    bool pooled, array;
    bool is_unsigned, is_per_second;
    bool is_boolean, is_character;
    uint8_t width; /* in bits, of an integer that has fewer than 64; else 0 */
    uint64_t type_id;
    const Type *type; /* of the struct, or of the constant that the key names */
} Member;

struct Type {
    uint64_t id;
    uint32_t name;  /* in Types.names, and as today's JDK has it */
    uint32_t label; /* of an event type, in Types.names; may be 0 */
    Encoding encoding, key_encoding;
    bool is_event;
    bool is_simple;      /* it stands for the value of its one member */
    bool is_all_varints; /* true of stack frames, which make up most of a recording */
    uint32_t first_member, member_count;
    const Member *members;
    uint64_t shape;                                /* a hash of its members' names and encodings */
    _Atomic uint64_t found_members[FOUND_MEMBERS]; /* a cache for types_member: its `names`, and the answer */

    /* What the chunk has of this type. */
    ConstantIndex constants;
    uint64_t events;
    const uint8_t *events_start, *events_end; /* other records can lie between */
};

/* A zeroed Types is empty. */
typedef struct {
    Interner names;
    Buffer types, members;
    Table by_id;
    Buffer by_small_id; /* Type *, or NULL; set by types_link */
    bool failed;
} Types;

/* These build the table. A member belongs to the type added last. Both return NULL on failure. */
Type *types_add(Types *types, uint64_t id, Text name);
Member *types_add_member(Types *types, Text name, Member member);

/* Resolves the members' types. Pointers into the table are stable from here on. */
bool types_link(Types *types, Error *error);

const Type *types_named(const Types *types, const char *name);

/* The position of the first member with one of the names in "a|b|c", or -1. */
int types_search_member(const Types *types, const Type *type, const char *names);

/* The same, from a cache that goes by the address of `names`. So that text must never change. */
static inline int types_member(const Types *types, const Type *type, const char *names) {
    enum { POSITION_BITS = 6 };
    if (!type) {
        return -1;
    }
    uint64_t tag = (uint64_t)(uintptr_t)names << POSITION_BITS;
    _Atomic uint64_t *slot = &((Type *)type)->found_members[(hash_word(0, tag) >> 32) % FOUND_MEMBERS];
    uint64_t found = atomic_load_explicit(slot, memory_order_relaxed) ^ tag;
    if (found >> POSITION_BITS) {
        found = (uint64_t)types_search_member(types, type, names) + 1;
        atomic_store_explicit(slot, tag | found, memory_order_relaxed);
    }
    return (int)found - 1;
}

void types_free(Types *types);

static inline Text type_name(const Types *types, const Type *type) {
    return interner_get(&types->names, type->name);
}

static inline size_t types_count(const Types *types) {
    return BUFFER_COUNT(&types->types, Type);
}

static inline Type *types_at(const Types *types, size_t index) {
    return BUFFER_ITEMS(&types->types, Type) + index;
}

static inline Type *types_find(const Types *types, uint64_t id) {
    if (id < BUFFER_COUNT(&types->by_small_id, Type *)) {
        return BUFFER_ITEMS(&types->by_small_id, Type *)[id];
    }
    uint64_t number = table_get(&types->by_id, id);
    return number ? types_at(types, number - 1) : NULL;
}

/* Read the body of a metadata record: of format 1.0 and later, or of 0.9, which keeps its times there too. */
bool types_read(Types *types, Cursor body, Error *error);
bool types_read_legacy(Types *types, Cursor body, ChunkHeader *header, Error *error);

/* Format 0.9 numbers events and pools separately, so pools get ids of their own here. */
#define LEGACY_POOL(content_type) (UINT64_C(1) << 32 | (content_type))
