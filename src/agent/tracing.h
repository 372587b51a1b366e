/* Puts probes into the targets, in classes that are loaded now and later, and takes them out again.
 * One thread at a time. */
#pragma once

#include <jvmti.h>

#include "base/kinds.h"

bool tracing_prepare(JNIEnv *env, Error *error);

/* Call it again when there are more targets. It does nothing if there are none. */
void tracing_start(JNIEnv *env, const Kinds *kinds, bool with_unmounting);

/* Without an environment the JVM is exiting, and classes are left as they are. */
void tracing_stop(JNIEnv *env);

void JNICALL tracing_on_class_file(jvmtiEnv *jvmti, JNIEnv *env, jclass old, jobject loader, const char *name,
                                   jobject domain, jint size, const unsigned char *bytes, jint *new_size,
                                   unsigned char **new_bytes);
void JNICALL tracing_on_bind(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jmethodID method, void *function,
                             void **new_function);
