/* Keeps the running recording told of Java threads: their starts, ends and names. */
#pragma once

#include <jvmti.h>

#include "agent/sources/cpu/cpu.h"

/* Pass NULLs to disconnect. Once that returns, nothing here touches the old ones. */
void java_threads_connect(CpuSampler *sampler, ThreadTable *threads);

/* Names the threads that have no Java name yet, and renames those that were sampled since the last call.
 * The JVM tells nobody when a thread is renamed. */
void java_threads_update_names(JNIEnv *env);

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
