/* Each stack map frame is stored as a change to the one before. Our new locals must come last in all of them,
 * so any frame that changes the locals is rewritten as a full frame. */
#include "agent/classfile/stack_map.h"

#include "base/descriptor.h"

typedef enum {
    ITEM_TOP,
    ITEM_INTEGER,
    ITEM_FLOAT,
    ITEM_DOUBLE,
    ITEM_LONG,
    ITEM_NULL,
    ITEM_UNINITIALIZED_THIS,
    ITEM_OBJECT,
    ITEM_UNINITIALIZED,
} VerificationTag;

enum {
    SAME_LOCALS_1_STACK_ITEM = 64,
    FIRST_RESERVED = 128,
    SAME_LOCALS_1_STACK_ITEM_EXTENDED = 247,
    SAME_FRAME_EXTENDED = 251,
    FULL_FRAME = 255
};

/* Full frames can be far larger than those that they replace. */
enum { LARGEST_TABLE = 1 << 20 };

typedef struct {
    uint16_t tag, operand;
} VerificationType;

typedef struct {
    CodeRewriter *rewriter;
    Cursor in;
    Buffer locals, stack; /* VerificationType */
    Buffer *out;
    uint32_t next_old, next_new; /* offsets count from one past the last frame's */
} StackMap;

static void push(Buffer *items, VerificationTag tag, uint32_t operand) {
    buffer_append(items, &(VerificationType){(uint16_t)tag, (uint16_t)operand}, sizeof(VerificationType));
}

/* The first frame is a change to the method's parameters. */
static void begin_with_parameters(StackMap *map) {
    CodeRewriter *rewriter = map->rewriter;
    if (!(rewriter->method->access & ACCESS_STATIC)) {
        push(&map->locals, is_in_constructor(rewriter) ? ITEM_UNINITIALIZED_THIS : ITEM_OBJECT,
             rewriter->this_class);
    }
    Text rest = rewriter->method->descriptor, type;
    while ((type = descriptor_next_parameter(&rest)).size) {
        char first = type.data[0];
        if (first == 'L' || first == '[') {
            Text name = first == 'L' ? (Text){type.data + 1, type.size - 2} : type;
            push(&map->locals, ITEM_OBJECT, pool_add_class(rewriter->pool, name));
        } else {
            push(&map->locals,
                 first == 'J'   ? ITEM_LONG
                 : first == 'D' ? ITEM_DOUBLE
                 : first == 'F' ? ITEM_FLOAT
                                : ITEM_INTEGER,
                 0);
        }
    }
}

static void read_items(StackMap *map, uint32_t count, Buffer *items) {
    for (; count > 0 && !map->in.failed; count--) {
        uint64_t tag = cursor_fixed(&map->in, 1);
        uint32_t operand = tag >= ITEM_OBJECT ? get_u2(&map->in) : 0;
        refuse_if(map->rewriter, tag > ITEM_UNINITIALIZED, MALFORMED);
        push(items, (VerificationTag)tag,
             tag == ITEM_UNINITIALIZED ? new_offset_of(map->rewriter, operand) : operand);
    }
}

/* Returns whether the locals are those of the frame before. */
static bool read_frame(StackMap *map, uint32_t *offset) {
    uint32_t type = (uint32_t)cursor_fixed(&map->in, 1);
    refuse_if(map->rewriter, type >= FIRST_RESERVED && type < SAME_LOCALS_1_STACK_ITEM_EXTENDED, MALFORMED);
    *offset = map->next_old + (type < FIRST_RESERVED ? type % SAME_LOCALS_1_STACK_ITEM : get_u2(&map->in));
    map->next_old = *offset + 1;
    map->stack.size = 0;
    if (type == FULL_FRAME) {
        map->locals.size = 0;
        read_items(map, get_u2(&map->in), &map->locals);
        read_items(map, get_u2(&map->in), &map->stack);
    } else if (type > SAME_FRAME_EXTENDED) {
        read_items(map, type - SAME_FRAME_EXTENDED, &map->locals);
    } else if (type > SAME_LOCALS_1_STACK_ITEM_EXTENDED) {
        size_t chopped = (SAME_FRAME_EXTENDED - type) * sizeof(VerificationType);
        refuse_if(map->rewriter, chopped > map->locals.size, MALFORMED);
        map->locals.size -= map->rewriter->skip_reason ? 0 : chopped;
    } else {
        read_items(map, type >= SAME_LOCALS_1_STACK_ITEM, &map->stack);
    }
    return type <= SAME_LOCALS_1_STACK_ITEM_EXTENDED || type == SAME_FRAME_EXTENDED;
}

static void put_items(const Buffer *items, Buffer *out) {
    for (size_t i = 0; i < BUFFER_COUNT(items, VerificationType); i++) {
        VerificationType item = BUFFER_ITEMS(items, VerificationType)[i];
        buffer_append_byte(out, (uint8_t)item.tag);
        put_fixed(out, item.tag >= ITEM_OBJECT ? 2 : 0, item.operand);
    }
    out->failed |= items->failed;
}

static void put_locals(StackMap *map) {
    CodeRewriter *rewriter = map->rewriter;
    size_t count = BUFFER_COUNT(&map->locals, VerificationType), slots = count;
    for (size_t i = 0; i < count; i++) {
        VerificationTag tag = BUFFER_ITEMS(&map->locals, VerificationType)[i].tag;
        slots += tag == ITEM_LONG || tag == ITEM_DOUBLE;
    }
    refuse_if(rewriter, slots > rewriter->locals, MALFORMED);
    const Probes *probes = &rewriter->probes;
    size_t unused = probes_need_handler(probes) && !rewriter->skip_reason ? rewriter->locals - slots : 0;
    put_fixed(map->out, 2, count + unused + (probes->enter != NULL) + probes->scope.is_on);
    put_items(&map->locals, map->out);
    for (; unused > 0; unused--) {
        buffer_append_byte(map->out, ITEM_TOP);
    }
    put_fixed(map->out, probes->enter != NULL, ITEM_LONG);
    if (probes->scope.is_on) {
        put_fixed(map->out, 3, ITEM_OBJECT << 16 | pool_add_class(rewriter->pool, text_of("java/lang/Object")));
    }
}

static void put_frame(StackMap *map, uint32_t offset, bool keeps_locals) {
    Buffer *out = map->out;
    buffer_append_byte(out, !keeps_locals     ? FULL_FRAME
                            : map->stack.size ? SAME_LOCALS_1_STACK_ITEM_EXTENDED
                                              : SAME_FRAME_EXTENDED);
    put_fixed(out, 2, offset - map->next_new);
    map->next_new = offset + 1;
    if (!keeps_locals) {
        put_locals(map);
        put_fixed(out, 2, BUFFER_COUNT(&map->stack, VerificationType));
    }
    put_items(&map->stack, out);
    refuse_if(map->rewriter, out->size > LARGEST_TABLE, "it is too large");
}

/* The stack map shows exactly where `this` is uninitialised. If our handler would cover such a place, then
 * find_end_of_super_call was wrong. */
static void check_handler_range(StackMap *map, uint32_t offset) {
    for (size_t i = 0; map->rewriter->handler && offset >= map->rewriter->handler_from &&
                       i < BUFFER_COUNT(&map->locals, VerificationType);
         i++) {
        refuse_if(map->rewriter, BUFFER_ITEMS(&map->locals, VerificationType)[i].tag == ITEM_UNINITIALIZED_THIS,
                  ODD_CONSTRUCTOR);
    }
}

void stack_map_rewrite(CodeRewriter *rewriter, Text table, Buffer *out) {
    StackMap map = {rewriter, cursor_of(table), .out = out};
    uint32_t count = table.size ? get_u2(&map.in) : 0;
    put_fixed(out, 2, count + (rewriter->handler != 0));
    begin_with_parameters(&map);
    for (uint32_t i = 0, offset; i < count && !rewriter->skip_reason; i++) {
        bool keeps_locals = read_frame(&map, &offset);
        refuse_if(rewriter, map.in.failed || offset >= rewriter->code.size, MALFORMED);
        if (is_in_constructor(rewriter)) {
            check_handler_range(&map, offset);
        }
        put_frame(&map, new_offset_of(rewriter, offset), keeps_locals && i > 0);
    }
    if (rewriter->handler) {
        map.locals.size = map.stack.size = 0;
        push(&map.stack, ITEM_OBJECT, pool_add_class(rewriter->pool, text_of("java/lang/Throwable")));
        put_frame(&map, rewriter->handler, false);
    }
    buffer_free(&map.locals);
    buffer_free(&map.stack);
}
