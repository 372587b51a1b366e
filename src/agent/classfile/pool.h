/* A class file's constants, and those that we add after them. */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "jfr/cursor.h"

/* The most constants, locals, stack slots or bytes of code. */
enum { CLASSFILE_LIMIT = 65535 };

typedef struct {
    Text bytes;     /* the original constants */
    Buffer offsets; /* uint32_t for each index: the offset in `bytes` just past its tag, or 0 */
    Interner added; /* its values are the new constants, end to end */
    Table index_of_added;
    uint32_t count; /* the next index */
    bool failed;    /* it is full, or memory ran out */
} ConstantPool;

/* Reads from the count on. Free the pool even if this fails. */
bool pool_read(ConstantPool *pool, Cursor *in);
void pool_free(ConstantPool *pool);

/* These return empty text for an index of another kind. */
Text pool_text(const ConstantPool *pool, uint32_t index);
Text pool_class_name(const ConstantPool *pool, uint32_t index);

/* If a Methodref names a constructor, the name of its class; else empty text. */
Text pool_constructed_class(const ConstantPool *pool, uint32_t index);

/* These return the constant's index. On failure they set `failed`. */
uint32_t pool_add_text(ConstantPool *pool, Text text);
uint32_t pool_add_class(ConstantPool *pool, Text name);
uint32_t pool_add_method(ConstantPool *pool, const char *class_name, const char *name, const char *descriptor);
uint32_t pool_add_long(ConstantPool *pool, uint64_t value);

void pool_write(const ConstantPool *pool, Buffer *out);

static inline uint32_t get_u2(Cursor *in) {
    return (uint32_t)cursor_fixed(in, 2);
}

static inline void put_fixed(Buffer *out, size_t width, uint64_t value) {
    while (width-- > 0) {
        buffer_append_byte(out, (uint8_t)(value >> 8 * width));
    }
}

/* In the file, an attribute is its name's index, its content's size, and that content. */
typedef struct {
    uint32_t name;
    Text info;
} ClassAttribute;

static inline ClassAttribute get_attribute(Cursor *in) {
    uint32_t name = get_u2(in);
    return (ClassAttribute){name, cursor_bytes(in, cursor_fixed(in, 4))};
}

static inline void put_attribute(Buffer *out, ClassAttribute attribute) {
    put_fixed(out, 2, attribute.name);
    put_fixed(out, 4, attribute.info.size);
    buffer_append_text(out, attribute.info);
}

static inline Cursor cursor_of(Text text) {
    return cursor_over((const uint8_t *)text.data, text.size);
}
