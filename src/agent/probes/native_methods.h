/* A native method has no bytecode to put probes in. It is bound to a wrapper instead, which calls the real
 * function. Any thread may call these. */
#pragma once

#include "agent/probes/targets.h"

/* Returns a wrapper that does what the probes would. If it can't, it warns and returns the function itself. */
void *native_method_wrap(void *function, const MethodInfo *method, const ProbeSet *set);

/* The real function of a wrapper, or NULL for anything else. */
void *native_method_unwrap(void *function);

/* Makes all wrappers only forward their calls. A thread can stay inside one for ever, so none is reused for
 * another function. */
void native_methods_disable(void);
