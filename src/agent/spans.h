/* The agent's side of the spans of jplumb.jar. Each class loader can have a copy of the jar. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes a class jplumb.Agent known. Returns whether spans are being recorded. Any thread may call. */
bool spans_connect(JNIEnv *env, jclass bridge);

bool spans_are_in_use(void);
bool spans_are_waiting(void);

/* The rest is for one thread at a time. The start finds copies that are older than the agent. */
void spans_start(JNIEnv *env, uint64_t since);

/* Records the spans that have ended. Unless it `goes_on`, later ones do nothing. */
void spans_drain(JNIEnv *env, bool goes_on);
