/* Finds the bytecode loop that a machine loop was made from, without using the records between safepoints. */
#pragma once

#include "audit/listing.h"

/* Call once, before any match. */
void loops_prepare(Listing *listing);

/* Returns the bytecode loop's place, or 0 if there is no single candidate. */
uint32_t loops_match(Listing *listing, uint32_t loop);
