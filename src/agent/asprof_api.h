/* The native methods of async-profiler's Java class, with the replies and exceptions that its callers expect.
 */
#pragma once

#include <jni.h>

/* Binds them in the class on this thread's stack that declares them, under whatever name it was shaded to. */
void stand_in_for_loader(JNIEnv *env);

jstring JNICALL stand_in_execute(JNIEnv *env, jobject profiler, jstring typed);
