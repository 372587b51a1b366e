/* The scanner thread. The JVM announces only Java threads, so this one finds the rest in /proc, and notices
 * those that have ended. It also changes to another signal if a library takes ours, and has perf's descriptors
 * closed when they get scarce. */
#pragma once

#include "agent/threads/thread_tracker.h"

/* Adds the threads that exist before it returns. */
bool scanner_start(ThreadTracker *tracker, Error *error);
void scanner_stop(ThreadTracker *tracker);
