/* The part of a recording that follows what the user has chosen: methods, functions, perf events and spans.
 * control.c holds the lock. */
#pragma once

#include <jni.h>

#include "sampler/cpu.h"

/* For the kinds that are not running yet. */
bool calls_prepare(JNIEnv *env, Kinds *kinds, const Kinds *running, Error *error);

/* Call it again with more kinds. */
void calls_start(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds);

/* Takes in the spans that have ended, and follows up on what has been loaded. */
void calls_tend(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds);

/* When that is next needed. */
uint64_t calls_due(void);

/* Call it while the recording still takes samples, and the next after that. The environment can be NULL. */
void calls_conclude(JNIEnv *env);
void calls_stop(JNIEnv *env);
