/* Records the spans of jplumb.jar. They wait in the jar's own queue, which says when it has some, and which the
 * agent then drains. Each class loader can have a copy of the jar. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* Makes a class jplumb.Agent known. Returns whether spans are being recorded. Any thread may call. */
bool spans_connect(JNIEnv *env, jclass bridge);
