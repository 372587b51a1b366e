/* Checks the compilers' records in one chunk against its machine code and bytecode, and repairs what it can.
 *
 * A listing (listing.h) is read for each compilation as it is first asked about. Its records are tested as a
 * whole (scramble.h), and then for the instruction at hand (rules.h). The work is in proportion to the chunk's
 * size. */
#pragma once

#include "audit/listing.h"
#include "profile/attribution.h"

extern const Auditor auditor;

typedef struct {
    Catalog catalog;
    Decoder *decoder;
    Table listings; /* from a compile id */
} Audit;

/* NULL if memory ran out; and false if it has since. */
Audit *audit_open(const Chunk *chunk);
bool audit_close(Audit *audit);

/* NULL if the chunk lacks it. Its basis is what the audit has made of its records. */
Listing *audit_listing(Audit *audit, uint32_t compile_id);
