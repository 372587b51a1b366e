/* Runs the self-checks that every recording depends on; see agent/hotspot/checks.h. */
#pragma once

#include <jni.h>

#include "base/error.h"

/* Finds the offsets of Java fields first. Call on a Java thread, one caller at a time. It can be repeated after
 * a failure.
 */
bool self_check(JNIEnv *env, Error *error);
