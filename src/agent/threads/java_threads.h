/* Tells the running recording of Java threads: their starts, ends and names. */
#pragma once

#include <jvmti.h>

#include "agent/threads/thread_tracker.h"

void java_threads_connect(ThreadTracker *tracker);

/* False if some thread is stuck in here, so that the tracker must not be freed. */
bool java_threads_disconnect(void);

/* Names the threads that have no Java name yet, and renames those that were sampled since the last call.
 * The JVM tells nobody when a thread is renamed. */
void java_threads_update_names(JNIEnv *env);

/* The same, but it mostly skips the calls to the JVM if no thread has been added or sampled. */
void java_threads_review_names(JNIEnv *env);

/* For the calling thread, from JVMTI's events. */
void java_threads_on_start(JNIEnv *env, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
