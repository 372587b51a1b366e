/* How far a sample's innermost Java frames can be trusted, and why. The frames further out wait in calls, where
 * the compilers' records are always right. docs/accuracy.md explains each case. */
#pragma once

#include <stdbool.h>

typedef enum { MARK_EXACT, MARK_RECORDED, MARK_INFERRED, MARK_COARSE, MARK_SUSPECT, MARK_COUNT } Mark;

/* Recordings hold these numbers, so new ones go at the end. */
typedef enum {
    BASIS_EXACT,
    BASIS_NEAR_RECORD,
    BASIS_STUB_CALL,
    BASIS_EARLY_CODE,
    BASIS_RECORDS_OFF,
    BASIS_GAP,
    BASIS_UNGUARDED,
    BASIS_SCRAMBLED,
    BASIS_LOOP,
    BASIS_CHECKED_ACCESS,
    BASIS_SILENT_CALLEE,
    BASIS_CONTRADICTED,
    BASIS_COUNT,
} Basis;

/* A record that covers more bytes than this is unlikely to be about them all. */
enum { LONGEST_PLAUSIBLE_SPAN = 512 };

typedef struct {
    Mark mark;
    const char *name;
    const char *cause;  /* ends the sentence "These samples are in code ..." */
    const char *advice; /* if the mark is a doubtful one */
} BasisFacts;

/* What a doubtful mark means for the method that is shown. */
#define BASIS_CAVEAT "Their time may belong to any method that was inlined there."

extern const char *const mark_names[MARK_COUNT];
extern const BasisFacts basis_facts[BASIS_COUNT];

static inline bool basis_is_doubtful(Basis basis) {
    return basis_facts[basis].mark >= MARK_COARSE;
}
