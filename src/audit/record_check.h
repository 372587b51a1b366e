/* Tests whether C2 has mixed up a compilation's records, by comparing them with its anchors. */
#pragma once

#include "audit/listing.h"

/* Returns the basis of the listing's records after the test. */
Basis record_check_run(const Listing *listing);
