/* Follows sampled objects by weak references, to see which of them survive a collection.
 *
 * The JVM reports its pauses, but not every pause collects. What shows a collection is an object that has died:
 * all of its epoch have then been through one. A decoy in each epoch makes sure that something dies.
 * When the table fills, objects are dropped at random and the others weigh more. */
#pragma once

#include <jvmti.h>

#include "agent/buffer/sample_buffers.h"
#include "agent/sources/live/live_table.h"
#include "options/options.h"

/* The first call sizes the table, which stays. */
LiveTable *live_prepare(JNIEnv *env, const Options *options, Error *error);

void live_start(JNIEnv *env);

/* The references are deleted by the next sweep. */
void live_stop(void);

/* Does nothing unless it has started. */
Ticket live_follow(JNIEnv *env, jobject object, uint64_t weight);

/* Brings the table up to date. Any thread of the JVM's may, at any time. */
void live_sweep(JNIEnv *env);

/* For the housekeeper, which is nudged when there is work. Returns when to call again. */
bool live_needs_tending(void);
uint64_t live_tend(JNIEnv *env);

void JNICALL live_on_pause_end(jvmtiEnv *jvmti);
