/* One recording, from its start through any stops and resumes. Not thread-safe: control.c holds the lock. */
#pragma once

#include <jni.h>

#include "record/writer.h"
#include "sampler/cpu.h"

typedef struct {
    Options options;
    uint64_t serial;
    Continuity continuity;
    const char *engine;

    /* While it runs. */
    Writer *writer;
    CpuSampler *sampler;
    uint64_t started, deadline; /* by clock_now; the deadline is 0 for none */

    /* Of the runs that have ended. */
    uint64_t duration;
    WriterReport report;
    bool has_stuck_handler; /* which can still read the options */
} Recording;

/* Takes over `handed_file`, which is -1 or the empty file to record into. */
Recording *recording_create(const Options *options, int handed_file, Error *error);

/* Starts or resumes. Call on a Java thread. */
bool recording_run(Recording *recording, JNIEnv *env, Error *error);

void recording_stop(Recording *recording);

/* Gets what has been sampled into the file, and reports on the whole recording. */
WriterReport recording_flush(Recording *recording);

/* Appends a description for people, a NUL, and the same as JSON. */
void recording_describe(const Recording *recording, const WriterReport *report, Buffer *out);

void recording_free(Recording *recording);
