/* Records the spans of jplumb.jar.
 *
 * Ended spans are queued in Java, in the class jplumb.Agent, which is called the bridge. It announces when its
 * queue has spans. The agent then drains it: it calls Agent.drain, which calls back for each span. Each class
 * loader can have its own copy of the jar, so there can be many bridges, which are held by weak references.
 * span.c does that and is the Source, and span_events.c writes the spans. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* Registers a bridge. Returns whether spans are being recorded. Any thread may call. */
bool spans_connect(JNIEnv *env, jclass bridge);
