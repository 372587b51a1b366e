/* A virtual thread that is off its carrier has no stack to sample. But unless it waits for a monitor, it leaves
 * through one method, and comes back into it. So that method is timed, once the program has virtual threads. */
#pragma once

#include <jni.h>

#include "agent/classfile/classfile.h"

#define UNMOUNTING_CLASS "java/lang/VirtualThread"
#define UNMOUNTING_METHOD "yieldContinuation"
#define UNMOUNTING_PROBES ((Probes){.enter = "unmounting", .exit = "mounted"})

/* Whether the program has made a virtual thread. */
bool unmounting_is_possible(JNIEnv *env);

jlong JNICALL unmounting_begins(JNIEnv *env, jclass class);
void JNICALL unmounting_ends(JNIEnv *env, jclass class, jlong start, jlong threshold, jint serial);
