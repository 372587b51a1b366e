/* Records waits for contended monitors, and through parking.h for the locks of java.util.concurrent. */
#pragma once

#include <jvmti.h>

#include "base/error.h"

bool locks_prepare(JNIEnv *env, Error *error);

/* Asks for the events of monitors, as far as the kinds that are on need them. Virtual threads can leave their
 * carriers for a monitor, so the wall clock needs them too. */
void locks_update(bool with_virtual_threads);

void JNICALL locks_on_contention(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object);
void JNICALL locks_on_entry(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object);
void JNICALL locks_on_wait(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jlong timeout);
void JNICALL locks_on_waited(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jboolean timed_out);
