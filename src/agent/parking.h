/* The locks of java.util.concurrent wait in Unsafe.park, which the JVM does not report. So that native method
 * is bound to a function of ours, which calls the JVM's. It stays bound, since a thread can be inside it for
 * ever. */
#pragma once

#include <jni.h>
#include <stdint.h>

#include "base/error.h"

/* Later calls do nothing. */
bool parking_intercept(JNIEnv *env, Error *error);

/* After that: the lock that the calling thread waits for, or NULL. `holder` gets a Java id, or 0. */
jobject parking_find_lock(JNIEnv *env, uint64_t *holder);
