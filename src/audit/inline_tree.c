#include "audit/inline_tree.h"

#include "base/bytecode.h"

uint32_t source_place(Source *source, uint32_t caller, const Method *method, uint32_t bci) {
    unsigned depth = caller ? source_at(source, caller).depth + 1U : 0;
    if (!method || depth >= DEEPEST_PLACE || bci > UINT16_MAX ||
        (!caller && method->key != source->root->key)) {
        return 0;
    }
    Place place = {caller ? method : source->root, caller, (uint16_t)bci, (uint16_t)depth};
    uint32_t number = interner_add(&source->places, &place, sizeof place);
    source->catalog->failed |= !number;
    return number;
}

/* C2 inlines at most two receivers' methods at one call. */
uint32_t source_recorded_place(Source *source, uint32_t caller, const Method *method, uint32_t bci) {
    uint32_t place = source_place(source, caller, method, bci);
    uint64_t first = table_get(&source->inlined, 2ULL * caller);
    if (place && caller && first != (uintptr_t)method) {
        source->catalog->failed |=
            !table_put(&source->inlined, 2ULL * caller + (first != 0), (uintptr_t)method);
    }
    return place;
}

void source_free(Source *source) {
    interner_free(&source->places);
    table_free(&source->inlined);
    table_free(&source->real_calls);
}

uint8_t source_opcode(const Source *source, uint32_t place) {
    return place ? bytecode_at(source_at(source, place).method->code, source_at(source, place).bci) : 0;
}

bool source_same_copy(const Source *source, uint32_t left, uint32_t right) {
    return left && right && source_at(source, left).caller == source_at(source, right).caller &&
           source_at(source, left).method == source_at(source, right).method;
}

/* The place, or the call that leads to it, in the same copy as `outer`. */
static uint32_t seen_from(const Source *source, uint32_t outer, uint32_t place) {
    while (place && !source_same_copy(source, outer, place)) {
        place = source_at(source, place).caller;
    }
    return place;
}

bool source_is_under(const Source *source, uint32_t outer, uint32_t place) {
    return seen_from(source, outer, place) != 0;
}

const Method *source_callee(Source *source, uint32_t place) {
    uint64_t id = place ? table_get(&source_at(source, place).method->calls, source_at(source, place).bci) : 0;
    return id ? catalog_method(source->catalog, (uint32_t)(id - 1)) : NULL;
}

bool source_calls_intrinsic(Source *source, uint32_t place) {
    const Method *callee = source_callee(source, place);
    return callee && callee->intrinsic;
}

static uint32_t innermost_loop(Source *source, uint32_t number, bool may_start_there) {
    for (; number; number = source_at(source, number).caller, may_start_there = true) {
        Place place = source_at(source, number);
        const BytecodeLoop *loops = BUFFER_ITEMS(&place.method->loops, BytecodeLoop);
        for (size_t i = BUFFER_COUNT(&place.method->loops, BytecodeLoop); i-- > 0;) {
            if (loops[i].start + !may_start_there <= place.bci && place.bci <= loops[i].end) {
                return source_place(source, place.caller, place.method, loops[i].start);
            }
        }
    }
    return 0;
}

uint32_t source_loop_at(Source *source, uint32_t place) {
    return innermost_loop(source, place, true);
}

uint32_t source_loop_around(Source *source, uint32_t loop) {
    return innermost_loop(source, loop, false);
}

uint32_t source_loop_end(const Source *source, uint32_t loop) {
    Place head = source_at(source, loop);
    for (size_t i = 0; i < BUFFER_COUNT(&head.method->loops, BytecodeLoop); i++) {
        if (BUFFER_ITEMS(&head.method->loops, BytecodeLoop)[i].start == head.bci) {
            return BUFFER_ITEMS(&head.method->loops, BytecodeLoop)[i].end;
        }
    }
    return head.bci;
}

bool source_loop_holds(const Source *source, uint32_t loop, uint32_t place) {
    place = seen_from(source, loop, place);
    return place && source_at(source, place).bci >= source_at(source, loop).bci &&
           source_at(source, place).bci <= source_loop_end(source, loop);
}
