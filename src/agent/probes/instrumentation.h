/* Puts probes into methods, in classes that are loaded now and later, and takes them out again.
 *
 * A source names methods, and the probes that it wants in them (targets.h). A probe is a call of a static
 * method of a class that the agent defines, and whose native methods the source binds (probe.h). The bytecode
 * is changed by agent/classfile/, and a native method is bound to a wrapper instead (native_methods.h).
 *
 * Rewriting a class runs its loader's code, and a thread that holds a loader's lock may be waiting for the
 * control lock. So requests are only noted under that lock, and carried out after it is released. */
#pragma once

#include <jvmti.h>

#include "agent/probes/targets.h"
#include "base/error.h"

/* Call before adding any. */
bool instrumentation_prepare(JNIEnv *env, Error *error);

/* These two only record the request. Each source adds at most once in a run, and the set must be static. */
void instrumentation_add(const ProbeSet *set, const char *patterns);
void instrumentation_remove_all(void);

/* Whether the classes are not yet as wanted. */
bool instrumentation_is_behind(void);

/* Rewrites or restores them. One thread at a time, without the control lock. */
void instrumentation_catch_up(JNIEnv *env);

void instrumentation_set_callbacks(jvmtiEventCallbacks *callbacks);
