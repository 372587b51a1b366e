/* Says which place an instruction came from, and on what basis. docs/accuracy.md describes the rules. */
#pragma once

#include "audit/listing.h"

typedef struct {
    Basis basis;
    uint32_t place; /* 0 keeps the recorded place; with a doubtful basis, it means unknown */
} RuleResult;

/* `in_call` is for a sample taken inside the stub that this instruction calls. */
RuleResult rules_apply(Listing *listing, uint32_t instruction, bool in_call);

/* The place of the intrinsic whose stub this instruction calls, even if their names differ, or 0. */
uint32_t rules_likely_stub_caller(Listing *listing, uint32_t instruction);

/* Whether the innermost method's line is known, and not only the method. */
static inline bool rule_result_has_line(RuleResult result) {
    return result.basis != BASIS_SILENT_CALLEE && !basis_is_doubtful(result.basis);
}
