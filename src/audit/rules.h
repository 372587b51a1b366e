/* Says which place an instruction came from, and on what basis. docs/accuracy.md gives the rules in words. */
#pragma once

#include "audit/listing.h"

typedef struct {
    Basis basis;
    uint32_t place; /* 0 if the record stands or, in case of doubt, if only the compiled method is known */
} RuleResult;

/* `in_call` is for the time that a call without a record spends in its stub. */
RuleResult rules_apply(Listing *listing, uint32_t instruction, bool in_call);

/* Whether the innermost method's line is known, and not only the method. */
static inline bool rule_result_has_line(RuleResult result) {
    return result.basis != BASIS_SILENT_CALLEE && !basis_is_doubtful(result.basis);
}
