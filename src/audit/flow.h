/* Control flow analysis of machine code: ranks a listing's instructions in reverse postorder, and finds its
 * loops. */
#pragma once

#include "audit/listing.h"

/* False if memory ran out, or if loops are too many or too deep. */
bool flow_find(Listing *listing);
