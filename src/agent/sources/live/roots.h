/* Finds what holds the tracked objects. It pauses the JVM twice, for no longer than the budget in all: once to
 * ask JVMTI for the local variables and JNI references, and once for path_search.h. No value of a field is read
 * but references. */
#pragma once

#include <jni.h>

#include "agent/sources/live/live_table.h"
#include "agent/sources/live/root_paths.h"
#include "base/error.h"

/* On a Java thread, one at a time. NULL if it fails. */
RootPaths *roots_find(JNIEnv *env, const LiveTable *tracked, uint64_t budget, Error *error);
