/* Notes each collection as the JVM reports it, on the VM thread and inside the safepoint, and reads the JVM's
 * counters of safepoints. */
#pragma once

#include <jvmti.h>

#include "agent/sources/pauses/pause_join.h"

void collections_set_callbacks(jvmtiEventCallbacks *callbacks);

/* Finds the counters, and asks for the JVM's reports. Returns whether there are counters. */
bool collections_start(void);
void collections_stop(void);

/* For one other source, as JVMTI has one callback. It is called at the end of each report; NULL for none. */
void collections_set_listener(void (*listener)(void));

SafepointCounters collections_read_counters(void);

/* The rest is for the writer thread. */

bool collections_is_in_progress(void);
bool collections_are_waiting(void);

/* Takes the oldest collection, if it began before that time. */
bool collections_take(uint64_t before, Collection *collection);

/* Names the collector and the cause of a pause that JVMTI does not report, as those of ZGC. */
void collections_complete(Pause *pause);

/* Whether a pause of this collector is a whole collection, and not a step of a concurrent one. */
bool collector_ends_in_one_pause(const char *collector);
