/* Finds the anchors: the instructions whose place in the bytecode is certain.
 *
 * The PcDescs at safepoints are always right, because the JVM rebuilds frames from them. A check (null, range
 * or type) has no such PcDesc, but the call on its slow path has one. */
#pragma once

#include "audit/listing.h"

/* Call after flow_find. */
void anchors_find(Listing *listing);
