/* The flag DebugNonSafepoints, which makes the compilers emit PcDescs between safepoints too. If the user has
 * set it, it stays as it is.
 *
 * Before JDK 23 the PcDescs are in the code cache, and make an nmethod about a fifth larger. There we turn the
 * flag off again once half of the cache has been used, or less than 16 MB is left. */
#pragma once

#include <stdint.h>

#include "jfr/code_position.h"

/* Turns it on. A JVM that is already `running` has compiled code, and then code_init must come first. */
void debug_non_safepoints_init(bool running);

/* Starts the thread that turns it off before the code cache runs short, if one is needed. Call after code_init.
 * Later calls do nothing. */
void debug_non_safepoints_watch(void);

/* BASIS_NEAR_RECORD if the flag was on for that compilation, or else why it was not. Any thread may call these
 * two. */
Basis debug_non_safepoints_basis(uint32_t compile_id);
const char *debug_non_safepoints_describe(void);
