/* The locks of java.util.concurrent wait in Unsafe.park, which the JVM does not report. So that native method
 * is bound to a function of ours, which calls the JVM's. It stays bound, since a thread can be inside it for
 * ever. */
#pragma once

#include <jvmti.h>

#include "agent/sources/waits/wait_table.h"
#include "base/error.h"

/* Later calls do nothing. */
bool parking_intercept(JNIEnv *env, Error *error);

/* Once parking is intercepted: the lock that a thread parks on, or NULL. For a lock it fills in the wait's kind
 * and holder. If the kind is WAIT_PARK already, the blocker counts as a lock even if it has no owner any
 * more. */
jobject parking_find_lock(JNIEnv *env, jthread thread, OpenWait *wait);
