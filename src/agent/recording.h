/* One recording, from its start through any stops and resumes. Not thread-safe: control.c holds the lock.
 *
 * Each run, from a start or resume to the next stop, has a writer, a thread tracker and a set of sources of its
 * own. The file and the totals carry over. */
#pragma once

#include "agent/source_set.h"

typedef struct {
    Options options;
    uint64_t serial;
    ResumeState resume;
    RecordingConfig config;

    /* While it runs. */
    Writer *writer;
    ThreadTracker *tracker;
    SourceSet *sources;
    uint64_t started, deadline; /* by clock_now; the deadline is 0 for none */

    /* Of the runs that have ended. */
    uint64_t duration;
    WriterReport report;
    bool has_stuck_handler; /* it can still read the options, so the Recording is never freed */
} Recording;

/* Takes over `given_file`, which is -1 or the empty file to record into. */
Recording *recording_create(const Options *options, int given_file, Error *error);

/* Starts or resumes, with the kinds that it had and those that are asked for now. Call on a Java thread. */
bool recording_run(Recording *recording, const KindSet *asked, JNIEnv *env, Error *error);

/* Whether the options name a kind that is not being recorded, and ask for nothing else. */
bool recording_can_add(const Recording *recording, const Options *options);

/* Adds those kinds while it runs. */
bool recording_add(Recording *recording, const Options *options, JNIEnv *env, Error *error);

void recording_stop(Recording *recording);

/* While it runs, poll it by this time. */
uint64_t recording_poll_due(const Recording *recording);
void recording_poll(Recording *recording);

/* Flushes the samples so far to the file, and reports on the whole recording. */
WriterReport recording_flush(Recording *recording, bool for_dump);

uint64_t recording_duration(const Recording *recording);

void recording_free(Recording *recording);
