/* The verifier's frames (JVMS 4.7.4). Each is given as a change to the one before. The new local must be last
 * in all of them, so any that changes the locals is written in full. */
#include "agent/classfile/body.h"
#include "base/descriptor.h"

typedef enum {
    ITEM_TOP,
    ITEM_INT,
    ITEM_FLOAT,
    ITEM_DOUBLE,
    ITEM_LONG,
    ITEM_NULL,
    ITEM_UNINITIALIZED_THIS,
    ITEM_OBJECT,
    ITEM_UNINITIALIZED,
} ItemTag;

enum { ONE_ITEM = 64, FIRST_RESERVED = 128, FAR_ONE_ITEM = 247, FAR_SAME = 251, FULL = 255 };

/* Frames in full can be far larger than they were. */
enum { LARGEST_TABLE = 1 << 20 };

typedef struct {
    uint16_t tag, operand;
} Item;

typedef struct {
    Body *body;
    Cursor in;
    Buffer locals, stack; /* Item */
    Buffer *out;
    uint32_t next_old, next_new; /* offsets count from one past the last frame's */
} Frames;

static void push(Buffer *items, ItemTag tag, uint32_t operand) {
    buffer_append(items, &(Item){(uint16_t)tag, (uint16_t)operand}, sizeof(Item));
}

/* The first frame is a change to the method's parameters. */
static void begin_with_parameters(Frames *frames) {
    Body *body = frames->body;
    if (!(body->info->access & ACCESS_STATIC)) {
        push(&frames->locals, body_is_constructor(body) ? ITEM_UNINITIALIZED_THIS : ITEM_OBJECT,
             body->this_class);
    }
    Text rest = body->info->descriptor, type;
    while ((type = descriptor_next_parameter(&rest)).size) {
        char first = type.data[0];
        if (first == 'L' || first == '[') {
            Text name = first == 'L' ? (Text){type.data + 1, type.size - 2} : type;
            push(&frames->locals, ITEM_OBJECT, pool_add_class(body->pool, name));
        } else {
            push(&frames->locals,
                 first == 'J'   ? ITEM_LONG
                 : first == 'D' ? ITEM_DOUBLE
                 : first == 'F' ? ITEM_FLOAT
                                : ITEM_INT,
                 0);
        }
    }
    body_refuse_if(body, !text_starts_with(rest, ")"), MALFORMED);
}

static void read_items(Frames *frames, uint32_t count, Buffer *items) {
    for (; count > 0 && !frames->in.failed; count--) {
        uint64_t tag = cursor_fixed(&frames->in, 1);
        uint32_t operand = tag >= ITEM_OBJECT ? get_u2(&frames->in) : 0;
        body_refuse_if(frames->body, tag > ITEM_UNINITIALIZED, MALFORMED);
        push(items, (ItemTag)tag, tag == ITEM_UNINITIALIZED ? body_moved(frames->body, operand) : operand);
    }
}

/* Returns whether the locals are those of the frame before. */
static bool read_frame(Frames *frames, uint32_t *offset) {
    uint32_t type = (uint32_t)cursor_fixed(&frames->in, 1);
    body_refuse_if(frames->body, type >= FIRST_RESERVED && type < FAR_ONE_ITEM, MALFORMED);
    *offset = frames->next_old + (type < FIRST_RESERVED ? type % ONE_ITEM : get_u2(&frames->in));
    frames->next_old = *offset + 1;
    frames->stack.size = 0;
    if (type == FULL) {
        frames->locals.size = 0;
        read_items(frames, get_u2(&frames->in), &frames->locals);
        read_items(frames, get_u2(&frames->in), &frames->stack);
    } else if (type > FAR_SAME) {
        read_items(frames, type - FAR_SAME, &frames->locals);
    } else if (type > FAR_ONE_ITEM) {
        size_t chopped = (FAR_SAME - type) * sizeof(Item);
        body_refuse_if(frames->body, chopped > frames->locals.size, MALFORMED);
        frames->locals.size -= frames->body->trouble ? 0 : chopped;
    } else {
        read_items(frames, type >= ONE_ITEM, &frames->stack);
    }
    return type <= FAR_ONE_ITEM || type == FAR_SAME;
}

static void put_items(const Buffer *items, Buffer *out) {
    for (size_t i = 0; i < BUFFER_COUNT(items, Item); i++) {
        Item item = BUFFER_ITEMS(items, Item)[i];
        buffer_append_byte(out, (uint8_t)item.tag);
        put_fixed(out, item.tag >= ITEM_OBJECT ? 2 : 0, item.operand);
    }
    out->failed |= items->failed;
}

static void put_locals(Frames *frames) {
    Body *body = frames->body;
    size_t count = BUFFER_COUNT(&frames->locals, Item), slots = count;
    for (size_t i = 0; i < count; i++) {
        ItemTag tag = BUFFER_ITEMS(&frames->locals, Item)[i].tag;
        slots += tag == ITEM_LONG || tag == ITEM_DOUBLE;
    }
    body_refuse_if(body, slots > body->locals, MALFORMED);
    size_t added = body->probes.enter && !body->trouble ? body->locals - slots + 1 : 0;
    put_fixed(frames->out, 2, count + added);
    put_items(&frames->locals, frames->out);
    for (; added > 0; added--) {
        buffer_append_byte(frames->out, added > 1 ? ITEM_TOP : ITEM_LONG);
    }
}

static void put_frame(Frames *frames, uint32_t offset, bool keeps_locals) {
    Buffer *out = frames->out;
    buffer_append_byte(out, !keeps_locals ? FULL : frames->stack.size ? FAR_ONE_ITEM : FAR_SAME);
    put_fixed(out, 2, offset - frames->next_new);
    frames->next_new = offset + 1;
    if (!keeps_locals) {
        put_locals(frames);
        put_fixed(out, 2, BUFFER_COUNT(&frames->stack, Item));
    }
    put_items(&frames->stack, out);
    body_refuse_if(frames->body, out->size > LARGEST_TABLE, "it is too large");
}

/* The frames know where `this` is not yet an object, and have the last word on what a handler may cover. */
static void check_cover(Frames *frames, uint32_t offset) {
    for (size_t i = 0;
         frames->body->handler && offset >= frames->body->covered && i < BUFFER_COUNT(&frames->locals, Item);
         i++) {
        body_refuse_if(frames->body, BUFFER_ITEMS(&frames->locals, Item)[i].tag == ITEM_UNINITIALIZED_THIS,
                       ODD_CONSTRUCTOR);
    }
}

void frames_rewrite(Body *body, Text table, Buffer *out) {
    Frames frames = {body, cursor_of(table), .out = out};
    uint32_t count = table.size ? get_u2(&frames.in) : 0;
    put_fixed(out, 2, count + (body->handler != 0));
    begin_with_parameters(&frames);
    for (uint32_t i = 0, offset; i < count && !body->trouble; i++) {
        bool keeps_locals = read_frame(&frames, &offset);
        body_refuse_if(body, frames.in.failed || offset >= body->code.size, MALFORMED);
        if (body_is_constructor(body)) {
            check_cover(&frames, offset);
        }
        put_frame(&frames, body_moved(body, offset), keeps_locals && i > 0);
    }
    if (body->handler) {
        frames.locals.size = frames.stack.size = 0;
        push(&frames.stack, ITEM_OBJECT, pool_add_class(body->pool, text_of("java/lang/Throwable")));
        put_frame(&frames, body->handler, false);
    }
    buffer_free(&frames.locals);
    buffer_free(&frames.stack);
}
