/* The audit: checks the JIT compilers' debug information against the machine code and bytecode that a chunk
 * holds, and corrects the inlined frames of samples where it can. docs/accuracy.md gives the rules.
 *
 * A record is one of HotSpot's PcDescs, which maps an offset in an nmethod to a place: a bytecode index in one
 * inlined copy of a method. Records at safepoints are always right, but the others may be missing or wrong. An
 * anchor is an instruction whose place is certain. What lies between two anchors in the machine code should lie
 * between them in the bytecode, and the rules build on that.
 *
 * catalog.h indexes the chunk's code. Each compilation that has samples is decoded, on all cores, into a
 * Listing (listing.h), whose places are in an InlineTree (inline_tree.h). flow.h finds its machine loops,
 * anchors.h its anchors, and loops.h the bytecode loop behind each machine loop. record_check.h then tests its
 * records as a whole, and rules.h attributes one instruction, with bytecode_path.h to say what lies between two
 * places. annotation.h shows the result for `jplumb annotate`. The work is in proportion to the chunk's size.
 */
#pragma once

#include "audit/listing.h"
#include "profile/attribution.h"

extern const Auditor auditor;

typedef struct {
    Catalog catalog;
    Decoder *decoder;
    Buffer entries; /* one for each of the catalog's compilations */
} Audit;

/* audit_open returns NULL if memory ran out. audit_close returns false if it ran out in between. */
Audit *audit_open(const Chunk *chunk);
bool audit_close(Audit *audit);

/* As Auditor.attribute. */
void audit_attribute(Audit *audit, SampledPc *pcs, size_t count);

/* NULL if the chunk lacks the compilation. The listing's basis includes the result of record_check.h. */
Listing *audit_listing(Audit *audit, uint32_t compile_id);
