/* Records waits for contended monitors, and through parking.h for the locks of java.util.concurrent. */
#pragma once

#include <jvmti.h>

#include "base/error.h"
#include "record/inbox.h"

bool locks_prepare(JNIEnv *env, Error *error);
void locks_start(uint64_t interval);
void locks_stop(void);

bool locks_are_recorded(void);

/* Thins a wait that has just ended. Returns the weight to record it with, or 0. */
uint64_t locks_weigh(uint64_t length);

/* Walks the stack unless `frames` has any. */
void locks_record(JNIEnv *env, jobject lock, const Observation *wait, const Stack *frames);

void JNICALL locks_on_contention(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object);
void JNICALL locks_on_entry(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object);
