#include "audit/bytecode_path.h"

#include "base/bytecode.h"

enum { MOST_STEPS = 4096, END = UINT16_MAX };

static void add_item(BytecodePath *path, PathItemKind kind, uint32_t place, uint32_t work) {
    if (place) {
        buffer_append(&path->items, &(PathItem){kind, place, work}, sizeof(PathItem));
    }
    path->incomplete |= !place;
}

static bool is_work(uint8_t opcode) {
    return bytecode_is_array_access(opcode) || (opcode >= OP_FIRST_ARITHMETIC && opcode < OP_GOTO) ||
           (opcode >= OP_GETSTATIC && opcode <= OP_PUTFIELD) || (opcode >= OP_NEW && opcode < OP_WIDE);
}

static bool is_on_inline_stack(const InlineTree *tree, uint32_t place, const Method *method) {
    while (place && inline_tree_at(tree, place).method != method) {
        place = inline_tree_at(tree, place).caller;
    }
    return place != 0;
}

static void walk_method(BytecodePath *path, BytecodePlace start, uint32_t end);

/* Prefers the methods that records show as inlined here to the one that the call names, which may be
 * overridden. */
static void walk_call(BytecodePath *path, uint32_t call) {
    InlineTree *tree = path->tree;
    const Method *named = place_callee(tree, call);
    bool is_intrinsic = named && named->intrinsic, is_shown = false;
    if (is_intrinsic) {
        add_item(path, PATH_INTRINSIC, call, 0);
    }
    for (uint64_t receiver = 0; receiver < 2; receiver++) {
        const Method *shown = (const Method *)(uintptr_t)table_get(&tree->inlined, 2ULL * call + receiver);
        if (shown) {
            walk_method(path, (BytecodePlace){.method = shown, .caller = call}, END);
            is_shown = true;
        }
    }
    if (is_shown || table_get(&tree->real_calls, call)) {
        return;
    }
    if (named && !is_on_inline_stack(tree, call, named)) {
        walk_method(path, (BytecodePlace){.method = named, .caller = call}, END);
    } else if (!is_intrinsic) {
        add_item(path, PATH_UNKNOWN, call, 0);
    }
}

static void walk_method(BytecodePath *path, BytecodePlace start, uint32_t end) {
    const Method *method = start.method;
    const BytecodeLoop *loops = BUFFER_ITEMS(&method->loops, BytecodeLoop);
    size_t next_loop = 0, loop_count = BUFFER_COUNT(&method->loops, BytecodeLoop);
    uint32_t work = 0;
    for (uint32_t bci = start.bci, length;
         !path->incomplete && bci < end && (length = (uint32_t)bytecode_length(method->code, bci));
         bci += length) {
        for (; next_loop < loop_count && loops[next_loop].start <= bci; next_loop++) {
            if (loops[next_loop].start == bci && loops[next_loop].end < end) {
                add_item(path, PATH_LOOP, inline_tree_place(path->tree, start.caller, method, bci), 0);
            }
        }
        uint32_t call =
            table_get(&method->calls, bci) ? inline_tree_place(path->tree, start.caller, method, bci) : 0;
        work += is_work(bytecode_at(method->code, bci));
        path->incomplete |= ++path->steps > MOST_STEPS;
        if (call) {
            walk_call(path, call);
        }
    }
    if (work) {
        add_item(path, PATH_WORK, inline_tree_place(path->tree, start.caller, method, start.bci), work);
    }
}

/* Walks to the end of an inlined method, and returns the place after its call. */
static BytecodePlace step_out(BytecodePath *path, BytecodePlace place) {
    walk_method(path, place, END);
    place = inline_tree_at(path->tree, place.caller);
    place.bci += (uint16_t)bytecode_length(place.method->code, place.bci);
    return place;
}

/* Within one copy of a method. False if `to` comes first, and no loop there leads back to it. */
static bool walk_within_method(BytecodePath *path, BytecodePlace from, BytecodePlace to) {
    if (from.bci <= to.bci) {
        walk_method(path, from, to.bci);
        return true;
    }
    for (size_t i = BUFFER_COUNT(&to.method->loops, BytecodeLoop); i-- > 0;) {
        BytecodeLoop loop = BUFFER_ITEMS(&to.method->loops, BytecodeLoop)[i];
        if (loop.start <= to.bci && from.bci <= loop.end) {
            walk_method(path, from, loop.end);
            from.bci = (uint16_t)loop.start;
            walk_method(path, from, to.bci);
            return true;
        }
    }
    return false;
}

void path_between(BytecodePath *path, uint32_t from, uint32_t to) {
    const InlineTree *tree = path->tree;
    BytecodePlace here = from ? inline_tree_at(tree, from) : (BytecodePlace){.method = tree->root};
    BytecodePlace there = to ? inline_tree_at(tree, to) : (BytecodePlace){.method = tree->root, .bci = END};
    BytecodePlace ahead[DEEPEST_PLACE];
    size_t count = 0;
    there.bci += from && from == to;
    while (here.caller != there.caller || here.method != there.method ||
           !walk_within_method(path, here, there)) {
        if (here.depth < there.depth) {
            ahead[count++] = there;
            there = inline_tree_at(tree, there.caller);
        } else if (here.caller) {
            here = step_out(path, here);
        } else {
            path->incomplete = true;
            return;
        }
    }
    while (count-- > 0) {
        walk_method(path, (BytecodePlace){.method = ahead[count].method, .caller = ahead[count].caller},
                    ahead[count].bci);
    }
}

/* Stops before the last back edge, so that the loop is not listed as an item of its own body. */
void path_around_loop(BytecodePath *path, uint32_t loop) {
    walk_method(path, inline_tree_at(path->tree, loop), bytecode_loop_end(path->tree, loop));
}

void path_free(BytecodePath *path) {
    catalog_fail_if(path->tree->catalog, path->items.failed);
    buffer_free(&path->items);
}
