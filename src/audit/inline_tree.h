/* The bytecode that one compilation was made from, with its inlined methods.
 *
 * A place is a bytecode index in one inlined copy of a method, like HotSpot's ScopeDesc. Places are referred to
 * by number, and 0 is none. A bytecode loop is referred to by the place of its head. The compiler's records
 * give some places, and the rest are made as needed. */
#pragma once

#include "audit/catalog.h"

typedef struct {
    const Method *method;
    uint32_t caller; /* the place of the call; 0 in the compiled method itself */
    uint16_t bci, depth;
} BytecodePlace;

typedef struct {
    Catalog *catalog;
    const Method *root;
    Interner places;
    Table inlined;    /* from `2 * call + receiver` (0 or 1) to the Method that records show inlined */
    Table real_calls; /* places where the machine code makes a call */
} InlineTree;

enum { DEEPEST_PLACE = 128 };

/* Returns 0 if there can be no such place. */
uint32_t inline_tree_place(InlineTree *tree, uint32_t caller, const Method *method, uint32_t bci);

/* The same, for a place that a record names. */
uint32_t inline_tree_recorded_place(InlineTree *tree, uint32_t caller, const Method *method, uint32_t bci);

void inline_tree_free(InlineTree *tree);

static inline BytecodePlace inline_tree_at(const InlineTree *tree, uint32_t place) {
    return *INTERNED(&tree->places, BytecodePlace, place);
}

uint8_t place_opcode(const InlineTree *tree, uint32_t place);

/* Whether the places are in the same inlined copy of a method. */
bool place_same_copy(const InlineTree *tree, uint32_t left, uint32_t right);

/* Whether `place` is in the same copy as `outer`, or in one that was inlined into it. */
bool place_is_under(const InlineTree *tree, uint32_t outer, uint32_t place);

/* The method that a call names, or NULL. */
const Method *place_callee(InlineTree *tree, uint32_t place);
bool place_calls_intrinsic(InlineTree *tree, uint32_t place);

/* Whether some record is in a method that was inlined at the call. */
static inline bool place_has_inlined_callee(const InlineTree *tree, uint32_t call) {
    return table_get(&tree->inlined, 2ULL * call) != 0;
}

/* The innermost loop that contains a place, or another loop. It may be in a caller. */
uint32_t bytecode_loop_at(InlineTree *tree, uint32_t place);
uint32_t bytecode_loop_around(InlineTree *tree, uint32_t loop);

bool bytecode_loop_contains(const InlineTree *tree, uint32_t loop, uint32_t place);

/* The bci of its last back edge. */
uint32_t bytecode_loop_end(const InlineTree *tree, uint32_t loop);
