/* Records the spans of jplumb.jar.
 *
 * Ended spans are queued in Java, in the class jplumb.Agent, which is called the bridge. It announces when its
 * queue has spans. The agent then drains it: it calls Agent.drain, which calls back for each span. Each class
 * loader can have its own copy of the jar, so there can be many bridges, which are held by weak references.
 * span.c does that and is the Source, and span_events.c writes the spans. */
#pragma once

#include <jni.h>

#include "agent/sources/span/span_events.h"

/* Registers a bridge. Returns whether spans are being recorded. Any thread may call. */
bool spans_connect(JNIEnv *env, jclass bridge);

/* Records a span or a visit that began at `start`, unless that was before the run. False if the rings are full:
 * the caller then tries again, or counts the loss. Any thread may call. */
bool spans_try_submit(SpanEventType type, uint64_t start, uint64_t java_id, SpanDetails details, Text fields);
