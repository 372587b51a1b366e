/* The native methods of async-profiler's Java class, with the replies and exceptions that callers expect. */
#pragma once

#include <jni.h>

/* Binds them in the class on this thread's stack that declares them. Shading may have renamed that class. */
void asprof_api_bind(JNIEnv *env);

jstring JNICALL asprof_api_execute(JNIEnv *env, jobject profiler, jstring command);
