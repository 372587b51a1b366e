/* The part of a recording that follows what the user has chosen: methods, functions, perf events and spans.
 *
 * Rewriting classes and taking in spans run the application's class loaders. A thread that holds a loader's
 * lock may be waiting for control.c's, so that work is only noted under it, and done by the last two functions.
 */
#pragma once

#include <jni.h>

#include "agent/sources/cpu/cpu.h"

/* For the kinds that are not running yet. */
bool calls_prepare(JNIEnv *env, KindSet *kinds, const KindSet *running, Error *error);

/* Call it again with more kinds. */
void calls_start(JNIEnv *env, CpuSampler *sampler, const KindSet *kinds);

/* Follows up on what has been loaded, and on spans that have ended. */
void calls_tend(JNIEnv *env, CpuSampler *sampler, const KindSet *kinds);

/* When that is next needed. */
uint64_t calls_due(void);

void calls_stop(void);

/* Call these two without the lock. If another thread is at this work, they leave it to that one after a second.
 * The environment can be NULL. */

/* Does what the others have noted. */
void calls_catch_up(JNIEnv *env);

/* Before a flush or a stop: takes in all spans that have ended. A stop also warns of unmatched patterns. */
void calls_collect(JNIEnv *env, bool stops);

/* For a thread that is starting. Returns whether calls_due has come nearer. */
bool calls_note_new_thread(JNIEnv *env);
