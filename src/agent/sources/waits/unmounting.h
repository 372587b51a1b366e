/* Wall-clock rounds can't see an unmounted virtual thread. But unless it waits for a monitor, it unmounts and
 * resumes in VirtualThread.yieldContinuation. So that method is timed, once the program has virtual threads. */
#pragma once

#include <jni.h>

#include "base/error.h"

/* Whether the program has made a virtual thread. */
bool unmounting_is_possible(JNIEnv *env);

bool unmounting_prepare(JNIEnv *env, Error *error);

/* Asks for the probes, which stay until the run ends. */
void unmounting_start(void);
