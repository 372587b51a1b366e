#include "agent/classfile/classfile.h"

#include "agent/classfile/code_attribute.h"

#define MAGIC 0xcafebabe

enum { HEADER_SIZE = 8, FIRST_VERSION_WITH_STACK_MAPS = 50 };

typedef struct {
    Cursor in;
    ConstantPool pool;
    uint32_t version, this_class;
    const uint8_t *after_pool;
} ClassFile;

/* Reads up to the superclass. Free the pool even if this fails. */
static bool open_class(ClassFile *class, Text bytes) {
    *class = (ClassFile){.in = cursor_of(bytes)};
    bool is_class = cursor_fixed(&class->in, 4) == MAGIC;
    class->version = (uint16_t)cursor_fixed(&class->in, 4);
    if (!is_class || !pool_read(&class->pool, &class->in)) {
        return false;
    }
    class->after_pool = class->in.at;
    class->this_class = (uint16_t)cursor_fixed(&class->in, 4);
    return !class->in.failed;
}

Text classfile_name(Text bytes) {
    ClassFile class;
    Text name = open_class(&class, bytes) ? pool_class_name(&class.pool, class.this_class) : text_of("");
    pool_free(&class.pool);
    return name;
}

static void skip_to_methods(Cursor *in) {
    get_u2(in);
    cursor_bytes(in, 2 * (uint64_t)get_u2(in)); /* interfaces */
    for (uint32_t fields = get_u2(in); fields > 0; fields--) {
        cursor_bytes(in, 6);
        for (uint32_t left = get_u2(in); left > 0 && !in->failed; left--) {
            get_attribute(in);
        }
    }
}

static void copy_since(const uint8_t *start, const Cursor *in, Buffer *out) {
    buffer_append(out, start, (size_t)(in->at - start));
}

/* An index past the pool's end could come to mean a constant that we add, so a class that has one is left
 * alone. */
static Text name_at(ClassFile *class, uint32_t index) {
    Text name = pool_text(&class->pool, index);
    if (!name.size) {
        cursor_fail(&class->in);
    }
    return name;
}

/* Returns whether it was changed. */
static bool copy_method(ClassFile *class, const ProbeSelector *selector, Buffer *out) {
    Cursor *in = &class->in;
    ConstantPool *pool = &class->pool;
    const uint8_t *start = in->at;
    MethodInfo info = {pool_class_name(pool, class->this_class), .access = get_u2(in)};
    info.name = name_at(class, get_u2(in));
    info.descriptor = name_at(class, get_u2(in));
    uint32_t attributes = get_u2(in);
    Probes probes = in->failed ? (Probes){0} : selector->choose(selector->state, &info);
    bool changed = false;
    copy_since(start, in, out);
    for (; attributes > 0 && !in->failed; attributes--) {
        ClassAttribute attribute = get_attribute(in);
        Buffer probed = {0};
        if (text_is(name_at(class, attribute.name), "Code") && probes_are_any(&probes)) {
            CodeRewriter rewriter = {pool, &info, probes, class->this_class,
                                     .has_stack_maps = class->version >= FIRST_VERSION_WITH_STACK_MAPS};
            if (code_attribute_rewrite(&rewriter, attribute.info, &probed)) {
                attribute.info = buffer_text(&probed);
                changed = true;
            } else {
                selector->skip(selector->state, &info, rewriter.skip_reason);
            }
        }
        put_attribute(out, attribute);
        buffer_free(&probed);
    }
    return changed;
}

bool classfile_rewrite(Text bytes, const ProbeSelector *selector, Buffer *out) {
    ClassFile class;
    Buffer rest = {0};
    bool changed = false;
    if (open_class(&class, bytes)) {
        skip_to_methods(&class.in);
        uint32_t methods = get_u2(&class.in);
        copy_since(class.after_pool, &class.in, &rest);
        for (; methods > 0 && !class.in.failed; methods--) {
            changed |= copy_method(&class, selector, &rest);
        }
        buffer_append(&rest, class.in.at, cursor_left(&class.in));
    }
    if (changed) {
        buffer_append(out, bytes.data, HEADER_SIZE);
        pool_write(&class.pool, out);
        buffer_append_text(out, buffer_text(&rest));
    }
    out->failed |= rest.failed;
    buffer_free(&rest);
    pool_free(&class.pool);
    return changed && !class.in.failed && !out->failed;
}
