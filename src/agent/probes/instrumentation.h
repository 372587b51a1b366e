/* Puts probes into the targets, in classes that are loaded now and later, and takes them out again. */
#pragma once

#include <jvmti.h>

#include "options/kind_set.h"

bool instrumentation_prepare(JNIEnv *env, Error *error);

/* These two only say what is wanted. Call the first again when there are more targets. */
void instrumentation_start(const KindSet *kinds, bool with_unmounting);
void instrumentation_stop(void);

/* Whether the classes are not yet as wanted. */
bool instrumentation_is_behind(void);

/* Rewrites or restores them, which runs their loaders' code. One thread at a time. */
void instrumentation_catch_up(JNIEnv *env);

void JNICALL instrumentation_on_class_file(jvmtiEnv *jvmti, JNIEnv *env, jclass old, jobject loader,
                                           const char *name, jobject domain, jint size,
                                           const unsigned char *bytes, jint *new_size,
                                           unsigned char **new_bytes);
void JNICALL instrumentation_on_bind(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jmethodID method,
                                     void *function, void **new_function);
