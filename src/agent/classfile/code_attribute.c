#include "agent/classfile/code_attribute.h"

#include "agent/classfile/stack_map.h"
#include "base/bytecode.h"
#include "base/descriptor.h"
#include "base/min_max.h"

#define TOO_LARGE "it is too large"
#define OBJECT "Ljava/lang/Object;"

enum {
    OP_ACONST_NULL = 1,
    OP_ICONST_0 = 3,
    OP_SIPUSH = 17,
    OP_LDC2_W = 20,
    OP_LLOAD = 22,
    OP_ALOAD = 25,
    OP_ALOAD_0 = 42,
    OP_LSTORE = 55,
    OP_ASTORE = 58,
    OP_JSR = 168,
    OP_ATHROW = 191,
    OP_JSR_W = 201
};
enum { OP_FIRST_RETURN = 172, OP_LAST_RETURN = 177 };
enum { STACK_FOR_EXIT = 5, STACK_FOR_RECEIVER = 2, DEEPEST_CONSTRUCTION = 64 };
enum { LARGEST_COMPILED = 8000 }; /* HotSpot's HugeMethodLimit */

static void put_call(CodeRewriter *rewriter, const char *probe, const char *descriptor, Buffer *out) {
    buffer_append_byte(out, OP_INVOKESTATIC);
    put_fixed(out, 2, pool_add_method(rewriter->pool, PROBE_CLASS, probe, descriptor));
}

static void put_access_to_local(uint8_t opcode, uint32_t local, Buffer *out) {
    bool is_wide = local > UINT8_MAX;
    put_fixed(out, is_wide, OP_WIDE);
    buffer_append_byte(out, opcode);
    put_fixed(out, is_wide ? 2 : 1, local);
}

static uint32_t local_of_scope(const CodeRewriter *rewriter) {
    return rewriter->locals + (rewriter->probes.enter ? 2 : 0);
}

static void put_arguments_of_scope(const CodeRewriter *rewriter, Buffer *out) {
    bool is_static = rewriter->method->access & ACCESS_STATIC;
    buffer_append_byte(out,
                       is_static || text_is(rewriter->method->name, "<init>") ? OP_ACONST_NULL : OP_ALOAD_0);
    Text rest = rewriter->method->descriptor, type;
    uint32_t wanted = 2;
    for (uint32_t local = !is_static; wanted && (type = descriptor_next_parameter(&rest)).size;) {
        if (*type.data == 'L' || *type.data == '[') {
            put_access_to_local(OP_ALOAD, local, out);
            wanted--;
        }
        local += *type.data == 'J' || *type.data == 'D' ? 2 : 1;
    }
    for (; wanted; wanted--) {
        buffer_append_byte(out, OP_ACONST_NULL);
    }
    put_fixed(out, 3, OP_SIPUSH << 16 | rewriter->probes.scope.site);
    put_fixed(out, 3, OP_SIPUSH << 16 | rewriter->probes.serial);
}

static void make_prologue(CodeRewriter *rewriter, Buffer *out) {
    if (rewriter->probes.count) {
        put_fixed(out, 3, OP_SIPUSH << 16 | rewriter->probes.serial);
        put_call(rewriter, rewriter->probes.count, "(I)V", out);
    }
    if (rewriter->probes.scope.is_on) {
        put_arguments_of_scope(rewriter, out);
        put_call(rewriter, "begin", "(" OBJECT OBJECT OBJECT "II)" OBJECT, out);
        put_access_to_local(OP_ASTORE, local_of_scope(rewriter), out);
    }
    if (rewriter->probes.enter) {
        put_call(rewriter, rewriter->probes.enter, "()J", out);
        put_access_to_local(OP_LSTORE, rewriter->locals, out);
    }
}

static void make_exit(CodeRewriter *rewriter, bool threw, Buffer *out) {
    if (rewriter->probes.enter) {
        put_access_to_local(OP_LLOAD, rewriter->locals, out);
        buffer_append_byte(out, OP_LDC2_W);
        put_fixed(out, 2, pool_add_long(rewriter->pool, rewriter->probes.threshold));
        put_fixed(out, 3, OP_SIPUSH << 16 | rewriter->probes.serial);
        put_call(rewriter, rewriter->probes.exit, "(JJI)V", out);
    }
    if (rewriter->probes.scope.is_on) {
        put_access_to_local(OP_ALOAD, local_of_scope(rewriter), out);
        buffer_append_byte(out, OP_ICONST_0 + threw);
        put_call(rewriter, "end", "(" OBJECT "Z)V", out);
    }
}

/* What goes before each return. An exception's handler gets only the exit. */
static void make_epilogue(CodeRewriter *rewriter, Buffer *epilogue) {
    ProbeMethod receiver = rewriter->probes.receiver;
    if (receiver.name && !(rewriter->method->access & ACCESS_STATIC)) {
        buffer_append_byte(epilogue, OP_ALOAD_0);
        put_fixed(epilogue, 3, OP_SIPUSH << 16 | rewriter->probes.serial);
        buffer_append_byte(epilogue, OP_INVOKESTATIC);
        put_fixed(epilogue, 2,
                  pool_add_method(rewriter->pool, receiver.class_name, receiver.name, "(" OBJECT "I)V"));
    }
    make_exit(rewriter, false, epilogue);
}

static bool is_return(uint8_t opcode) {
    return opcode >= OP_FIRST_RETURN && opcode <= OP_LAST_RETURN;
}

static bool is_switch(uint8_t opcode) {
    return opcode == OP_TABLESWITCH || opcode == OP_LOOKUPSWITCH;
}

/* A switch's table begins at a multiple of four. */
static size_t padding_after(size_t offset) {
    return 3 - offset % 4;
}

/* Fills in the new offsets, and returns that of the end. */
static size_t lay_out(CodeRewriter *rewriter, size_t at, size_t epilogue_size) {
    uint32_t *offsets = buffer_extend(&rewriter->offsets, (rewriter->code.size + 1) * sizeof *offsets);
    size_t bci = 0;
    for (size_t length; offsets && (length = bytecode_length(rewriter->code, bci)); bci += length) {
        uint8_t opcode = bytecode_at(rewriter->code, bci);
        offsets[bci] = (uint32_t)at;
        at += length + (is_return(opcode)   ? epilogue_size
                        : is_switch(opcode) ? padding_after(at) - padding_after(bci)
                                            : 0);
    }
    refuse_if(rewriter, !offsets, "memory ran out");
    refuse_if(rewriter, !bci || bci != rewriter->code.size, MALFORMED);
    if (offsets) {
        offsets[bci] = (uint32_t)at;
    }
    return at;
}

/* The verifier lets no exception handler cover the call of super() or this(). That is the one constructor call
 * that has no matching `new` before it. Returns the offset after it, or the code's end if there is none. */
static uint32_t find_end_of_super_call(CodeRewriter *rewriter) {
    Text pending_new[DEEPEST_CONSTRUCTION];
    size_t depth = 0, found = 0;
    for (size_t bci = 0, length; !rewriter->skip_reason && (length = bytecode_length(rewriter->code, bci));
         bci += length) {
        uint8_t opcode = bytecode_at(rewriter->code, bci);
        uint32_t constant =
            (uint32_t)bytecode_at(rewriter->code, bci + 1) << 8 | bytecode_at(rewriter->code, bci + 2);
        Text class =
            opcode == OP_INVOKESPECIAL ? pool_constructed_class(rewriter->pool, constant) : text_of("");
        if (opcode == OP_NEW) {
            pending_new[depth++] = pool_class_name(rewriter->pool, constant);
            refuse_if(rewriter, depth == DEEPEST_CONSTRUCTION, ODD_CONSTRUCTOR);
        } else if (class.size && depth) {
            refuse_if(rewriter, text_compare(class, pending_new[--depth]) != 0, ODD_CONSTRUCTOR);
        } else if (class.size) {
            refuse_if(rewriter, found, ODD_CONSTRUCTOR);
            found = bci + length;
        }
    }
    return (uint32_t)(found ? found : rewriter->code.size);
}

static void put_jump(CodeRewriter *rewriter, size_t bci, size_t width, Cursor *in, Buffer *out) {
    uint64_t field = cursor_fixed(in, width);
    int64_t target = (int64_t)bci + (width == 2 ? (int16_t)field : (int32_t)field);
    int64_t distance = (int64_t)new_offset_of(rewriter, target) - new_offset_of(rewriter, (int64_t)bci);
    refuse_if(rewriter, width == 2 && distance != (int16_t)distance, TOO_LARGE);
    put_fixed(out, width, (uint64_t)distance);
}

static void put_switch(CodeRewriter *rewriter, size_t bci, Cursor *in, Buffer *out) {
    bool has_keys = bytecode_at(rewriter->code, bci) == OP_LOOKUPSWITCH;
    cursor_bytes(in, padding_after(bci));
    put_fixed(out, padding_after(new_offset_of(rewriter, (int64_t)bci)), 0);
    put_jump(rewriter, bci, 4, in, out);
    buffer_append_text(out, cursor_bytes(in, has_keys ? 4 : 8));
    while (cursor_left(in)) {
        buffer_append_text(out, cursor_bytes(in, has_keys ? 4 : 0));
        put_jump(rewriter, bci, 4, in, out);
    }
    refuse_if(rewriter, in->failed, MALFORMED);
}

static void put_instructions(CodeRewriter *rewriter, Text epilogue, Buffer *out) {
    for (size_t bci = 0, length; !rewriter->skip_reason && (length = bytecode_length(rewriter->code, bci));
         bci += length) {
        uint8_t opcode = bytecode_at(rewriter->code, bci);
        Cursor operands = cursor_of((Text){rewriter->code.data + bci + 1, length - 1});
        buffer_append(out, epilogue.data, is_return(opcode) ? epilogue.size : 0);
        buffer_append_byte(out, opcode);
        if (is_switch(opcode)) {
            put_switch(rewriter, bci, &operands, out);
        } else if ((opcode >= OP_FIRST_IF && opcode <= OP_JSR) || (opcode >= OP_IFNULL && opcode <= OP_JSR_W)) {
            put_jump(rewriter, bci, length - 1, &operands, out);
        } else {
            buffer_append(out, operands.at, length - 1);
        }
    }
}

static void put_code(CodeRewriter *rewriter, Buffer *out) {
    Buffer prologue = {0}, exit = {0}, epilogue = {0};
    bool needs_handler = probes_need_handler(&rewriter->probes);
    make_prologue(rewriter, &prologue);
    make_exit(rewriter, true, &exit);
    make_epilogue(rewriter, &epilogue);
    refuse_if(rewriter, prologue.failed || exit.failed || epilogue.failed, "memory ran out");
    size_t size = lay_out(rewriter, prologue.size, epilogue.size);
    /* Object's own constructor calls no other, and so gets no handler. With one, it crashes C2. */
    rewriter->handler_from =
        needs_handler && text_is(rewriter->method->name, "<init>") ? find_end_of_super_call(rewriter) : 0;
    rewriter->handler = needs_handler && rewriter->handler_from < rewriter->code.size ? (uint32_t)size : 0;
    size += rewriter->handler ? exit.size + 1 : 0;
    refuse_if(rewriter, size > CLASSFILE_LIMIT, TOO_LARGE);
    refuse_if(rewriter, size > LARGEST_COMPILED && rewriter->code.size <= LARGEST_COMPILED,
              "it would be too large to be compiled");
    put_fixed(out, 4, size);
    buffer_append_text(out, buffer_text(&prologue));
    put_instructions(rewriter, buffer_text(&epilogue), out);
    if (rewriter->handler) {
        buffer_append_text(out, buffer_text(&exit));
        buffer_append_byte(out, OP_ATHROW);
    }
    buffer_free(&prologue);
    buffer_free(&exit);
    buffer_free(&epilogue);
}

/* Writes the exception table. Our handler comes last, so it catches only what the method itself does not. */
static void put_handlers(CodeRewriter *rewriter, Cursor *in, Buffer *out) {
    uint32_t count = get_u2(in);
    refuse_if(rewriter, count == CLASSFILE_LIMIT, TOO_LARGE);
    put_fixed(out, 2, count + (rewriter->handler != 0));
    for (; count > 0 && !in->failed; count--) {
        for (int offsets = 3; offsets > 0; offsets--) {
            put_fixed(out, 2, new_offset_of(rewriter, get_u2(in)));
        }
        put_fixed(out, 2, get_u2(in));
    }
    if (rewriter->handler) {
        put_fixed(out, 2, new_offset_of(rewriter, rewriter->handler_from));
        put_fixed(out, 2, rewriter->handler);
        put_fixed(out, 2, rewriter->handler);
        put_fixed(out, 2, 0);
    }
}

/* Writes a table of line numbers or local variables. An entry that began at offset 0 still does, so the
 * prologue has the method's first line and its parameters. */
static void put_debug_table(CodeRewriter *rewriter, Text table, bool of_variables, Buffer *out) {
    Cursor in = cursor_of(table);
    uint32_t count = get_u2(&in);
    put_fixed(out, 2, count);
    for (; count > 0 && !in.failed; count--) {
        uint32_t start = get_u2(&in), moved = start ? new_offset_of(rewriter, start) : 0;
        put_fixed(out, 2, moved);
        if (of_variables) {
            put_fixed(out, 2, new_offset_of(rewriter, start + get_u2(&in)) - moved);
        }
        buffer_append_text(out, cursor_bytes(&in, of_variables ? 6 : 2));
    }
    refuse_if(rewriter, in.failed, MALFORMED);
}

static void put_table(uint32_t name, Buffer *table, Buffer *out) {
    put_attribute(out, (ClassAttribute){name, buffer_text(table)});
    out->failed |= table->failed;
    buffer_free(table);
}

/* Keeps the debug tables and the StackMapTable. The JVM ignores a Code attribute's other attributes, and their
 * offsets would be wrong, so they are dropped. */
static void put_attributes(CodeRewriter *rewriter, Cursor *in, Buffer *out) {
    Buffer kept = {0}, table = {0};
    Text stack_map = text_of("");
    uint32_t count = 0;
    for (uint32_t left = get_u2(in); left > 0 && !in->failed && !rewriter->skip_reason; left--) {
        ClassAttribute attribute = get_attribute(in);
        Text name = pool_text(rewriter->pool, attribute.name);
        bool of_variables = text_is(name, "LocalVariableTable") || text_is(name, "LocalVariableTypeTable");
        stack_map = text_is(name, "StackMapTable") ? attribute.info : stack_map;
        if (of_variables || text_is(name, "LineNumberTable")) {
            put_debug_table(rewriter, attribute.info, of_variables, &table);
            put_table(attribute.name, &table, &kept);
            count++;
        }
    }
    if (rewriter->has_stack_maps && (stack_map.size || rewriter->handler)) {
        stack_map_rewrite(rewriter, stack_map, &table);
        put_table(pool_add_text(rewriter->pool, text_of("StackMapTable")), &table, &kept);
        count++;
    }
    refuse_if(rewriter, count > CLASSFILE_LIMIT, TOO_LARGE);
    put_fixed(out, 2, count);
    buffer_append_text(out, buffer_text(&kept));
    out->failed |= kept.failed;
    buffer_free(&kept);
}

static bool has_whole_parameters(Text descriptor) {
    while (descriptor_next_parameter(&descriptor).size) {
    }
    return text_starts_with(descriptor, ")");
}

bool code_attribute_rewrite(CodeRewriter *rewriter, Text attribute, Buffer *out) {
    refuse_if(rewriter, !has_whole_parameters(rewriter->method->descriptor), MALFORMED);
    Cursor in = cursor_of(attribute);
    uint32_t stack = get_u2(&in);
    rewriter->locals = get_u2(&in);
    rewriter->code = cursor_bytes(&in, cursor_fixed(&in, 4));
    stack = MAX(stack, 1) + (probes_need_handler(&rewriter->probes) ? STACK_FOR_EXIT
                             : rewriter->probes.receiver.name       ? STACK_FOR_RECEIVER
                                                                    : 0);
    uint32_t locals = local_of_scope(rewriter) + rewriter->probes.scope.is_on;
    refuse_if(rewriter, MAX(stack, locals) > CLASSFILE_LIMIT, TOO_LARGE);
    put_fixed(out, 2, stack);
    put_fixed(out, 2, locals);
    put_code(rewriter, out);
    put_handlers(rewriter, &in, out);
    put_attributes(rewriter, &in, out);
    refuse_if(rewriter, in.failed, MALFORMED);
    refuse_if(rewriter, out->failed, "memory ran out");
    bool is_full = rewriter->pool->count + 2 > CLASSFILE_LIMIT;
    refuse_if(rewriter, rewriter->pool->failed,
              is_full ? "its class has too many constants" : "memory ran out");
    buffer_free(&rewriter->offsets);
    return !rewriter->skip_reason;
}
