#include "agent/classfile/pool.h"

enum { TAG_UTF8 = 1, TAG_LONG = 5, TAG_DOUBLE = 6, TAG_CLASS = 7, TAG_METHODREF = 10, TAG_NAME_AND_TYPE = 12 };

/* The size of a constant after its tag. It is 0 for a Utf8, which holds its own length, and for an unknown
 * tag. */
static const uint8_t info_sizes[] = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

bool pool_read(ConstantPool *pool, Cursor *in) {
    *pool = (ConstantPool){.count = get_u2(in)};
    const uint8_t *start = in->at;
    uint32_t *offsets = buffer_extend(&pool->offsets, (pool->count + 1) * sizeof *offsets);
    for (uint32_t index = 1; offsets && index < pool->count && !in->failed; index++) {
        uint64_t tag = cursor_fixed(in, 1);
        offsets[index] = (uint32_t)(in->at - start);
        if (tag != TAG_UTF8 && (tag >= sizeof info_sizes || !info_sizes[tag])) {
            return false;
        }
        cursor_bytes(in, tag == TAG_UTF8 ? get_u2(in) : info_sizes[tag]);
        if ((tag == TAG_LONG || tag == TAG_DOUBLE) && ++index == pool->count) {
            return false;
        }
    }
    pool->bytes = (Text){(const char *)start, (size_t)(in->at - start)};
    return offsets && pool->count && !in->failed;
}

void pool_free(ConstantPool *pool) {
    buffer_free(&pool->offsets);
    interner_free(&pool->added);
    table_free(&pool->index_of_added);
}

static Cursor info_of(const ConstantPool *pool, uint32_t index, uint8_t tag) {
    uint32_t offset =
        index < BUFFER_COUNT(&pool->offsets, uint32_t) ? BUFFER_ITEMS(&pool->offsets, uint32_t)[index] : 0;
    return cursor_of(offset && (uint8_t)pool->bytes.data[offset - 1] == tag ? text_after(pool->bytes, offset)
                                                                            : text_of(""));
}

Text pool_text(const ConstantPool *pool, uint32_t index) {
    Cursor in = info_of(pool, index, TAG_UTF8);
    return cursor_bytes(&in, get_u2(&in));
}

Text pool_class_name(const ConstantPool *pool, uint32_t index) {
    Cursor in = info_of(pool, index, TAG_CLASS);
    return pool_text(pool, get_u2(&in));
}

Text pool_constructed_class(const ConstantPool *pool, uint32_t index) {
    Cursor method = info_of(pool, index, TAG_METHODREF);
    uint32_t class = get_u2(&method);
    Cursor name = info_of(pool, get_u2(&method), TAG_NAME_AND_TYPE);
    return pool_class_name(pool, text_is(pool_text(pool, get_u2(&name)), "<init>") ? class : 0);
}

/* A constant is its tag, a number of `width` bytes, and perhaps a text. */
static uint32_t add(ConstantPool *pool, uint8_t tag, size_t width, uint64_t number, Text text) {
    Buffer constant = {0};
    buffer_append_byte(&constant, tag);
    put_fixed(&constant, width, number);
    buffer_append_text(&constant, text);
    uint32_t slots = tag == TAG_LONG ? 2 : 1;
    /* After one failure, the next constant might refer to the one that is missing. */
    bool has_room = !pool->failed && !constant.failed && pool->count + slots <= CLASSFILE_LIMIT;
    uint32_t added = has_room ? interner_add_text(&pool->added, buffer_text(&constant)) : 0;
    uint32_t index = (uint32_t)table_get(&pool->index_of_added, added);
    if (added && !index) {
        index = pool->count;
        pool->count += slots;
        pool->failed |= !table_put(&pool->index_of_added, added, index);
    }
    pool->failed |= !added;
    buffer_free(&constant);
    return index;
}

uint32_t pool_add_text(ConstantPool *pool, Text text) {
    return add(pool, TAG_UTF8, 2, text.size, text);
}

uint32_t pool_add_class(ConstantPool *pool, Text name) {
    return add(pool, TAG_CLASS, 2, pool_add_text(pool, name), text_of(""));
}

uint32_t pool_add_method(ConstantPool *pool, const char *class_name, const char *name, const char *descriptor) {
    uint32_t class = pool_add_class(pool, text_of(class_name)), own_name = pool_add_text(pool, text_of(name));
    uint32_t both =
        add(pool, TAG_NAME_AND_TYPE, 4, own_name << 16 | pool_add_text(pool, text_of(descriptor)), text_of(""));
    return add(pool, TAG_METHODREF, 4, class << 16 | both, text_of(""));
}

uint32_t pool_add_long(ConstantPool *pool, uint64_t value) {
    return add(pool, TAG_LONG, 8, value, text_of(""));
}

void pool_write(const ConstantPool *pool, Buffer *out) {
    put_fixed(out, 2, pool->count);
    buffer_append_text(out, pool->bytes);
    buffer_append_text(out, buffer_text(&pool->added.values));
}
