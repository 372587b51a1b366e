/* The agent's side of the spans of jplumb.jar. Each class loader can have a copy of the jar. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes a class jplumb.Agent known. Returns whether spans are being recorded. Any thread may call. */
bool spans_connect(JNIEnv *env, jclass bridge);

bool spans_are_in_use(void);
bool spans_are_waiting(void);

/* Spans that begin from then on are recorded; for 0, none. The jars learn of it at the next drain. */
void spans_record_since(uint64_t since);

/* Whether the jars have yet to learn of that. */
bool spans_are_behind(void);

/* Records the spans that have ended. It runs Java code. One thread at a time. */
void spans_drain(JNIEnv *env);
