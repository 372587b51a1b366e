/* The values in our jplumb.CodePosition event, which says where in compiled code the next sample was taken. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CODE_POSITION_EVENT "jplumb.CodePosition"

/* The evidence for a sample's innermost Java frames; profile/confidence.h says how far each can be trusted.
 * Recordings hold these numbers, so new ones go at the end. */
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

/* A PcDesc that covers more bytes of code than this is unlikely to describe them all. */
enum { LONGEST_PLAUSIBLE_SPAN = 512 };

typedef struct {
    uint32_t compile_id, offset;
    bool in_call; /* the offset is a return address; else the thread was interrupted there */
    Basis basis;
} CodePc;
