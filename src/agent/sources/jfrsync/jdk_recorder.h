/* The JDK's own recorder, for `jfrsync`. It gives its events up only when a recording ends, so it runs in
 * turns, each of which begins before the last one ends. Not thread-safe. */
#pragma once

#include <jni.h>

#include "options/kind_set.h"

/* One recording of the JDK's. */
typedef struct {
    jobject object; /* NULL if there is none */
    int fd;
    char path[32];
} JdkRecording;

typedef struct {
    jobject settings;           /* NULL unless it runs */
    unsigned requested_private; /* a bit for each private event that the user has asked for; see jdk_import.h */
    JdkRecording current;
} JdkRecorder;

/* `kinds` are those that we sample ourselves. */
bool jdk_recorder_start(JdkRecorder *recorder, JNIEnv *env, const char *configuration, const KindSet *kinds,
                        Error *error);

/* These return a file of its events since the last such call, for the caller to close. */

/* -1 if no further turn can begin, as while the JVM exits. Then the current one goes on. */
int jdk_recorder_collect(JdkRecorder *recorder, JNIEnv *env, const KindSet *kinds);

/* `env` is NULL once the JVM has run its shutdown hooks, one of which writes the file. */
int jdk_recorder_stop(JdkRecorder *recorder, JNIEnv *env);
