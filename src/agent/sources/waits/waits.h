/* Tracks threads while they wait for a lock, and virtual threads while they are unmounted. It is a source with
 * no kind, which `lock` and `wall` both use, and it makes Events of those two kinds.
 *
 * The beginning and end of a wait are seen by JVMTI's monitor events (monitor_events.h), by our own function in
 * place of Unsafe.park (parking.h), and by a probe where virtual threads unmount (unmounting.h). Waits that
 * began before the recording are searched for at its start (preexisting_waits.h). All of these go through
 * open_waits.h into one bounded table of open waits, those that have not ended (wait_table.h). A thread records
 * its own wait when that ends. The writer makes periodic passes over the table to record long waits in parts
 * (wait_recorder.h), and can tell who holds each lock (holders.h). waits.c is the Source. */
#pragma once

#include "agent/sources/source.h"
#include "agent/sources/waits/wait_recorder.h"

/* For the `prepare` of `lock`. */
bool waits_prepare_locks(JNIEnv *env, Error *error);

/* For the `start` of `lock` and of `wall`. */
void waits_start(const SourceContext *context, JNIEnv *env);

/* For the writer thread to use. */
WaitRecorder *waits_recorder(const SourceContext *context);
