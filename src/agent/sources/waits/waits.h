/* Follows threads while they wait: for a lock, or, if they are virtual threads, off their carriers. It is a
 * source with no kind, on which `lock` and `wall` both stand, and it makes Events of those two kinds.
 *
 * The beginning and end of a wait are seen by JVMTI's monitor events (monitor_events.h), by our own function in
 * place of Unsafe.park (parking.h), and by a probe where virtual threads unmount (unmounting.h). Waits that are
 * older than the recording are looked for at its start (adoption.h). All of these go through open_waits.h into
 * one bounded table (wait_table.h). A thread records its own wait when that ends. The writer records those that
 * go on (wait_recorder.h), and can tell who holds each lock (holders.h). */
#pragma once

#include "agent/sources/source.h"
#include "agent/sources/waits/wait_recorder.h"

/* For the `prepare` of `lock`. */
bool waits_prepare_locks(JNIEnv *env, Error *error);

/* For the `start` of `lock` and of `wall`. */
void waits_start(const SourceContext *context, JNIEnv *env);

/* For the writer thread to use. */
WaitRecorder *waits_recorder(const SourceContext *context);
