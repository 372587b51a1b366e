/* Tests whether C2 has mixed up a compilation's records, against what can't have been mixed up. */
#pragma once

#include "audit/listing.h"

/* The basis that the listing's records are left with. */
Basis record_check_run(const Listing *listing);
