/* Finds preexisting waits, which began before we could see them begin, as in a deadlock that is older than the
 * recording. Adds them to the table of open waits. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* To list virtual threads, it runs some of the JDK's Java code. `were_listed_before` says that an earlier call
 * in this recording has listed them. */
void preexisting_waits_add(JNIEnv *env, bool with_virtual_threads, bool were_listed_before);
