/* The JDK's own recorder, for `jfrsync`. It writes its events out only when a recording ends, so we run a
 * series of recordings, each of which begins before the previous one ends. Not thread-safe. */
#pragma once

#include <jni.h>

#include "options/kind_set.h"

/* One jdk.jfr.Recording, and the temporary file that it writes. */
typedef struct {
    jobject object; /* NULL if there is none */
    int fd;
    char path[32];
} JdkRecording;

typedef struct {
    jobject settings;           /* NULL unless it runs */
    unsigned requested_private; /* a bit for each private event that the user chose; see jdk_import.h */
    JdkRecording current;
} JdkRecorder;

/* The settings are in `options->jfr_sync`. `kinds` are those that we sample ourselves. */
bool jdk_recorder_start(JdkRecorder *recorder, JNIEnv *env, const Options *options, const KindSet *kinds,
                        Error *error);

/* These return the descriptor of a file with the events since the last such call. The caller closes it. */

/* -1 if no new recording can begin, as while the JVM exits. Then the current one goes on. */
int jdk_recorder_collect(JdkRecorder *recorder, JNIEnv *env, const Options *options, const KindSet *kinds);

/* `env` is NULL once the JVM has run its shutdown hooks, one of which writes the file. */
int jdk_recorder_stop(JdkRecorder *recorder, JNIEnv *env);
