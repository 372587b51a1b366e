/* hooks/ intercepts the calls that libraries make to functions such as malloc, by rewriting their import slots
 * (bindings.h, imports.h). No code is patched, and our own library is left alone.
 *
 * A hook calls whatever its slot held before, so a preloaded allocator and other interposers keep working. Each
 * such target gets a hook of its own, from a pool of hooks that have the function's signature. A hook keeps its
 * target for good, since a library may have copied the hook's address, or be in the middle of a call.
 *
 * hooks.c intercepts dlopen and dlsym too. A library that is loaded later is hooked at the next call of dlsym,
 * which comes before any of its code runs but its constructors. The service thread catches up with the others.
 * Java's foreign calls have no slot, so their dlsym returns the hook in place of the function.
 *
 * A hook runs on any thread and under any lock, so it keeps the rules of a signal handler. hook_sample.h
 * records its stack. */
#pragma once

#include <jni.h>

#include "agent/hooks/bindings.h"

/* The functions must last for ever. Both calls are made under the control lock. */
void hooks_add(const HookedFunction *functions, size_t count);
void hooks_remove(const HookedFunction *functions, size_t count);

/* For a source's ProcessHooks. */
bool hooks_need_maintenance(void);
uint64_t hooks_maintain(JNIEnv *env);
