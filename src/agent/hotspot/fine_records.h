/* The flag DebugNonSafepoints, which makes the compilers leave debug records between safepoints too. If the
 * user has set it, it stays as it is.
 *
 * Before JDK 23 the records are in the code cache, and make a method about a fifth larger. There we turn the
 * flag off again once half of the cache has been used, or less than 16 MB is left. */
#pragma once

#include <stdint.h>

#include "jfr/code_position.h"

/* Turns it on. A JVM that is `running` has code already, and then code_init must come first. */
void fine_records_init(bool running);

/* Starts the thread that turns it off in time, if one is needed. Call after code_init. Later calls do nothing.
 */
void fine_records_watch(void);

/* BASIS_NEAR_RECORD if the compilation has them, or else the reason. Any thread may call these two. */
Basis fine_records_basis(uint32_t compile_id);
const char *fine_records_describe(void);
