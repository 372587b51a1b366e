/* A virtual thread that is off its carrier has no stack to sample. But it always leaves through one method, and
 * comes back into it. So that method is timed, and the samples that were due meanwhile are taken on its return.
 */
#pragma once

#include <jni.h>

#include "classfile/classfile.h"

#define UNMOUNTING_CLASS "java/lang/VirtualThread"
#define UNMOUNTING_METHOD "yieldContinuation"
#define UNMOUNTING_PROBES ((Probes){.enter = "unmounting", .exit = "mounted"})

/* The interval is 0 for no wall-clock samples. Time before `since` does not count. */
void unmounting_start(uint64_t since, uint64_t wall_interval);

jlong JNICALL unmounting_begins(JNIEnv *env, jclass class);
void JNICALL unmounting_ends(JNIEnv *env, jclass class, jlong start, jlong threshold, jint serial);
