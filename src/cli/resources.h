/* How much of the machine the command uses. */
#pragma once

#include "base/error.h"

/* Call first. Reading then uses all available cores, or as many threads as JPLUMB_THREADS says. */
bool resources_claim(Error *error);
