#include "audit/inline_tree.h"

#include "base/bytecode.h"

uint32_t inline_tree_place(InlineTree *tree, uint32_t caller, const Method *method, uint32_t bci) {
    unsigned depth = caller ? inline_tree_at(tree, caller).depth + 1U : 0;
    if (!method || depth >= DEEPEST_PLACE || bci > UINT16_MAX || (!caller && method->key != tree->root->key)) {
        return 0;
    }
    BytecodePlace place = {caller ? method : tree->root, caller, (uint16_t)bci, (uint16_t)depth};
    uint32_t number = interner_add(&tree->places, &place, sizeof place);
    catalog_fail_if(tree->catalog, !number);
    return number;
}

/* C2 inlines at most two receivers' methods at one call. */
uint32_t inline_tree_recorded_place(InlineTree *tree, uint32_t caller, const Method *method, uint32_t bci) {
    uint32_t place = inline_tree_place(tree, caller, method, bci);
    uint64_t first = table_get(&tree->inlined, 2ULL * caller);
    if (place && caller && first != (uintptr_t)method) {
        catalog_fail_if(tree->catalog,
                        !table_put(&tree->inlined, 2ULL * caller + (first != 0), (uintptr_t)method));
    }
    return place;
}

void inline_tree_free(InlineTree *tree) {
    interner_free(&tree->places);
    table_free(&tree->inlined);
    table_free(&tree->real_calls);
}

uint8_t place_opcode(const InlineTree *tree, uint32_t place) {
    return place ? bytecode_at(inline_tree_at(tree, place).method->code, inline_tree_at(tree, place).bci) : 0;
}

bool place_same_copy(const InlineTree *tree, uint32_t left, uint32_t right) {
    return left && right && inline_tree_at(tree, left).caller == inline_tree_at(tree, right).caller &&
           inline_tree_at(tree, left).method == inline_tree_at(tree, right).method;
}

/* The place, or the call that leads to it, in the same copy as `outer`. */
static uint32_t ancestor_in_copy(const InlineTree *tree, uint32_t outer, uint32_t place) {
    while (place && !place_same_copy(tree, outer, place)) {
        place = inline_tree_at(tree, place).caller;
    }
    return place;
}

bool place_is_under(const InlineTree *tree, uint32_t outer, uint32_t place) {
    return ancestor_in_copy(tree, outer, place) != 0;
}

const Method *place_callee(InlineTree *tree, uint32_t place) {
    uint64_t id =
        place ? table_get(&inline_tree_at(tree, place).method->calls, inline_tree_at(tree, place).bci) : 0;
    return id ? catalog_method(tree->catalog, (uint32_t)(id - 1)) : NULL;
}

bool place_calls_intrinsic(InlineTree *tree, uint32_t place) {
    const Method *callee = place_callee(tree, place);
    return callee && callee->intrinsic;
}

static uint32_t innermost_loop(InlineTree *tree, uint32_t number, bool may_start_there) {
    for (; number; number = inline_tree_at(tree, number).caller, may_start_there = true) {
        BytecodePlace place = inline_tree_at(tree, number);
        const BytecodeLoop *loops = BUFFER_ITEMS(&place.method->loops, BytecodeLoop);
        for (size_t i = BUFFER_COUNT(&place.method->loops, BytecodeLoop); i-- > 0;) {
            if (loops[i].start + !may_start_there <= place.bci && place.bci <= loops[i].end) {
                return inline_tree_place(tree, place.caller, place.method, loops[i].start);
            }
        }
    }
    return 0;
}

uint32_t bytecode_loop_at(InlineTree *tree, uint32_t place) {
    return innermost_loop(tree, place, true);
}

uint32_t bytecode_loop_around(InlineTree *tree, uint32_t loop) {
    return innermost_loop(tree, loop, false);
}

uint32_t bytecode_loop_end(const InlineTree *tree, uint32_t loop) {
    BytecodePlace head = inline_tree_at(tree, loop);
    for (size_t i = 0; i < BUFFER_COUNT(&head.method->loops, BytecodeLoop); i++) {
        if (BUFFER_ITEMS(&head.method->loops, BytecodeLoop)[i].start == head.bci) {
            return BUFFER_ITEMS(&head.method->loops, BytecodeLoop)[i].end;
        }
    }
    return head.bci;
}

bool bytecode_loop_contains(const InlineTree *tree, uint32_t loop, uint32_t place) {
    place = ancestor_in_copy(tree, loop, place);
    return place && inline_tree_at(tree, place).bci >= inline_tree_at(tree, loop).bci &&
           inline_tree_at(tree, place).bci <= bytecode_loop_end(tree, loop);
}
