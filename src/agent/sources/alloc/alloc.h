/* Samples allocations, through the JVM's own sampler. */
#pragma once

#include <jvmti.h>
#include <stdint.h>

#include "base/error.h"

/* Takes the JVM's sampler, which only one agent can have, until allocations_stop. */
bool allocations_prepare(Error *error);

void allocations_start(uint64_t interval);
void allocations_stop(void);

/* Why it can't be prepared, or NULL. */
const char *alloc_unsupported_reason(void);

void JNICALL allocations_on_sample(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jclass class,
                                   jlong size);
