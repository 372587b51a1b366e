/* The agent's one state machine. Commands, the timeout and the JVM's death all go through it, one at a time. */
#pragma once

#include <jni.h>

#include "options/options.h"

typedef struct {
    JNIEnv *env;
    Options *options;
    int file;      /* an empty file to write to in place of `options->file`, or -1; the caller closes it */
    Buffer *reply; /* text for people; then, where there is one, a NUL and a JSON form */
} ControlRequest;

bool control_execute(ControlRequest request, Error *error);

/* Of the latest recording. */
typedef struct {
    bool has_begun, is_running, tracks_live_objects;
    uint64_t duration, samples; /* of all kinds */
} RecordingProgress;

RecordingProgress control_progress(void);

/* Finishes the recording, and refuses to start another. */
void control_shut_down(JNIEnv *env);
