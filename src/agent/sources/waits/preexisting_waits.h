/* Finds the threads that were waiting before their waits could be seen to begin, as in a deadlock that is older
 * than the recording, and enters them among the open waits. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* To list virtual threads, it runs some of the JDK's Java code. They `were_listed_before` if an earlier call of
 * this recording has listed them. */
void preexisting_waits_add(JNIEnv *env, bool with_virtual_threads, bool were_listed_before);
