/* `jfrsync`: when the events of the JDK's recorder come into our file. A zeroed JfrSync is off, and then all of
 * these do nothing. Not thread-safe. */
#pragma once

#include "agent/sources/jfrsync/jdk_recorder.h"
#include "agent/writer/writer.h"

typedef struct {
    JdkRecorder recorder;
    uint64_t loop;
    uint64_t began, collected; /* by clock_now */
} JfrSync;

/* Call just before the writer starts, since its files' times count from then. */
bool jfr_sync_start(JfrSync *sync, JNIEnv *env, const Options *options, const KindSet *kinds, Error *error);

/* When to collect next, by clock_now. */
uint64_t jfr_sync_due(const JfrSync *sync);

/* Gets its events so far into the file. */
void jfr_sync_collect(JfrSync *sync, Writer *writer, const KindSet *kinds);

/* The same, for the last time. With no writer, the events are dropped. */
void jfr_sync_stop(JfrSync *sync, Writer *writer, const KindSet *kinds);
