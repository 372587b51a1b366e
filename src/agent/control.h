/* The agent's life cycle. This folder's own files turn requests into recordings; its subfolders do the work.
 *
 * A request (start, stop, dump, ...) comes from the JVM's command line, the `jplumb` command or Java code.
 * Requests, the timeout and the JVM's exit all go through the state machine here, one at a time, under the
 * control lock. Deferred work and the saving of a dump are done after it is released. Calls go down this list:
 *
 *     entry.c           the functions that the library exports
 *     asprof_api.c      the native methods of async-profiler's Java class
 *     bootstrap.c       sets the agent up, once
 *     control.c         the state machine and the control lock
 *     status.c          the reply that describes a recording
 *     recording.c       one recording: creates, starts and stops its writer, thread tracker and sources
 *     source_set.c      calls the hooks of a run's sources (sources/source.h)
 *     process_hooks.c   calls their hooks that need no run
 *     settings.c        the settings that begin each chunk
 *     output.c          saves a dump, or converts it to another format
 *
 * Samples go from sources/ through buffer/ and writer/ to store/, and never take the control lock. */
#pragma once

#include <jni.h>

#include "options/options.h"

typedef struct {
    JNIEnv *env;
    Options *options;
    int file;      /* an empty file to use in place of `options->file`, or -1; the caller closes it */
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
