/* Finds the loop in the source that a machine loop was made from, without the records between safepoints. */
#pragma once

#include "audit/listing.h"

/* Call once, before any match. */
void loops_prepare(Listing *listing);

/* 0 unless the evidence leaves just one. */
uint32_t loops_match(Listing *listing, uint32_t loop);
