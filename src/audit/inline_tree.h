/* The bytecode that one compilation was made from, with its inlined methods in place.
 *
 * A place is an instruction in one inlined copy of a method. Places are named by number, and 0 is none. A loop
 * is named by the place of its head. The compiler's records give some places, and the rest are made as needed.
 */
#pragma once

#include "audit/catalog.h"

typedef struct {
    const Method *method;
    uint32_t caller; /* the place of the call; 0 in the compiled method itself */
    uint16_t bci, depth;
} Place;

typedef struct {
    Catalog *catalog;
    const Method *root;
    Interner places;
    Table inlined;    /* from twice a call's place, and that plus one, to Methods that records show there */
    Table real_calls; /* places where the machine code makes a call */
} Source;

enum { DEEPEST_PLACE = 128 };

/* Returns 0 if there can be no such place. */
uint32_t source_place(Source *source, uint32_t caller, const Method *method, uint32_t bci);

/* The same, for a place that a record names. */
uint32_t source_recorded_place(Source *source, uint32_t caller, const Method *method, uint32_t bci);

void source_free(Source *source);

static inline Place source_at(const Source *source, uint32_t place) {
    return *INTERNED(&source->places, Place, place);
}

uint8_t source_opcode(const Source *source, uint32_t place);

/* Whether the places are in the same inlined copy of a method. */
bool source_same_copy(const Source *source, uint32_t left, uint32_t right);

/* Whether `place` is in the same copy as `outer`, or in one that was inlined into it. */
bool source_is_under(const Source *source, uint32_t outer, uint32_t place);

/* The method that a call names, or NULL. */
const Method *source_callee(Source *source, uint32_t place);
bool source_calls_intrinsic(Source *source, uint32_t place);

/* Whether some record is in a method that was inlined at the call. */
static inline bool source_shows_callee(const Source *source, uint32_t call) {
    return table_get(&source->inlined, 2ULL * call) != 0;
}

/* The innermost loop that holds a place, maybe in a caller; and the same around a loop. */
uint32_t source_loop_at(Source *source, uint32_t place);
uint32_t source_loop_around(Source *source, uint32_t loop);

bool source_loop_holds(const Source *source, uint32_t loop, uint32_t place);

/* The bci of its last branch back. */
uint32_t source_loop_end(const Source *source, uint32_t loop);
