/* Tells the running recording of Java threads: their starts, ends and names. */
#pragma once

#include <jvmti.h>

#include "agent/threads/thread_tracker.h"

/* Pass NULL to disconnect. Once that returns, nothing here touches the old tracker. */
void java_threads_connect(ThreadTracker *tracker);

/* Names the threads that have no Java name yet, and renames those that were sampled since the last call.
 * The JVM tells nobody when a thread is renamed. */
void java_threads_update_names(JNIEnv *env);

/* For the calling thread, from JVMTI's events. */
void java_threads_on_start(JNIEnv *env, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
