/* Finds the offsets of the Java fields that agent/hotspot/heap.h reads. VMStructs does not have them. */
#pragma once

#include <jni.h>

/* Call once, after jvm_prepare. No class is initialised by it. */
void fields_find_offsets(JNIEnv *env);
