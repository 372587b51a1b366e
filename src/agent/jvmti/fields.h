/* Learns where the fields of agent/hotspot/heap.h are in their objects, which the JVM's tables do not tell. */
#pragma once

#include <jni.h>

/* Call once, after jvm_prepare. No class is initialised by it. */
void fields_find_offsets(JNIEnv *env);
