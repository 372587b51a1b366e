/* Has the JVM recompile hot code that was compiled before the agent was loaded, a few methods at a time. */
#pragma once

#include <jni.h>

#include "base/error.h"

/* Call on a Java thread, before a recording that asks for it. */
bool recompile_prepare(JNIEnv *env, Error *error);

/* Discards the code of the methods that the writer has asked for. */
void recompile_queued(JNIEnv *env);
