/* Makes the compilers leave good debug records, and remembers since when they have. Flags that the user has set
 * stay as they are. A compilation is known by its id, and ids rise. Any thread may call these. */
#pragma once

#include <stdint.h>

#include "jfr/code_position.h"

enum { HIGHEST_C1_LEVEL = 3 };

/* Asks for records between safepoints. `version` is the property java.vm.version. A JVM that is `running` has
 * code already, and then code_init must come first. */
void compilers_init(const char *version, bool running);

/* On a JVM with JDK-8201516, keeps C2 from scrambling its records. */
void compilers_prevent_scrambling(bool running);

/* In a running JVM prevention has to wait until no method is being compiled. Returns whether it still waits. */
bool compilers_retry_prevention(void);

/* What an instruction's record is worth in this compilation, if nothing else is known. */
Basis compilers_basis(uint32_t compile_id, int32_t level);

/* For the recording's settings. */
const char *compilers_describe_prevention(void);
