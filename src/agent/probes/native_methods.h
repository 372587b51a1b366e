/* A native method has no bytecode to put probes in. It is bound to a stand-in instead, which calls the real
 * function. Any thread may call these. */
#pragma once

#include "agent/probes/targets.h"

/* Returns a stand-in that does what the probes would, or else the function itself, and says why not. */
void *native_method_wrap(void *function, const MethodInfo *method, const ProbeSet *set);

/* The real function of a stand-in, or NULL for anything else. */
void *native_method_unwrap(void *function);

/* Makes all of them only pass calls on. A thread can stay inside one for ever, so each keeps its function. */
void native_methods_disable(void);
