/* The one thread of ours that is attached to the JVM, and so can be held up by it. It keeps Java threads' names
 * up to date, follows live objects and ends timed recordings. It lives while a recording runs, and nobody waits
 * for it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Returns the clock_now time at which to be called again, or 0 to let the thread end.
 * `may_act` is false until the thread has tried to attach, which it does once that time has come. */
typedef uint64_t (*Timekeeper)(bool may_act);

/* Starts the thread, unless it is still there. */
bool service_thread_start(Timekeeper timekeeper, Error *error);

/* Makes the thread ask its timekeeper now. */
void service_thread_wake(void);
