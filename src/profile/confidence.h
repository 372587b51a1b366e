/* How far a sample's innermost Java frames can be trusted, and why: each Basis has a Mark, which users see. The
 * frames further out are stopped at calls, where the compilers' debug information is always right.
 * docs/accuracy.md explains each case. */
#pragma once

#include "jfr/code_position.h"

typedef enum { MARK_EXACT, MARK_RECORDED, MARK_INFERRED, MARK_COARSE, MARK_SUSPECT, MARK_COUNT } Mark;

typedef struct {
    Mark mark;
    const char *name;
    const char *cause;  /* ends the sentence "These samples are in code ..." */
    const char *advice; /* NULL unless the mark is coarse or suspect */
} BasisFacts;

/* What a coarse or suspect mark means for the method that is shown. */
#define BASIS_CAVEAT "Their time may belong to any method that was inlined there."

extern const char *const mark_names[MARK_COUNT];
extern const BasisFacts basis_facts[BASIS_COUNT];

static inline bool basis_is_doubtful(Basis basis) {
    return basis_facts[basis].mark >= MARK_COARSE;
}
