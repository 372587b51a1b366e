/* Sets flags so that the JIT compilers' debug information is complete and right, and remembers from which
 * compile id on that holds. Compile ids only rise. Flags that the user has set stay as they are. Any thread may
 * call these. */
#pragma once

#include <stdint.h>

#include "jfr/code_position.h"

enum { HIGHEST_C1_LEVEL = 3 };

/* Turns DebugNonSafepoints on. `version` is the property java.vm.version. A JVM that is already `running` has
 * compiled code, and then code_init must come first. */
void compilers_init(const char *version, bool running);

/* Works around JDK-8201516, if this JVM has it. With that bug, C2 "scrambles" its debug information: PcDescs
 * between safepoints name the wrong inlined methods. */
void compilers_prevent_scrambling(bool running);

/* In a running JVM the workaround has to wait until no method is being compiled. Tries again, and returns
 * whether it still waits. */
bool compilers_retry_prevention(void);

/* How far the PcDescs of this compilation can be trusted, going by the flags alone. */
Basis compilers_basis(uint32_t compile_id, int32_t level);

/* For the recording's settings. */
const char *compilers_describe_prevention(void);
