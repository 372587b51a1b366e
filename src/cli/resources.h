/* How much of the machine the command uses. */
#pragma once

/* Call first. Reading then uses all available cores, or as many threads as JPLUMB_THREADS says. */
void resources_claim(void);
