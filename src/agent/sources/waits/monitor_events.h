/* Sees waits for monitors begin and end, through JVMTI's events. */
#pragma once

#include <jvmti.h>

#include "base/error.h"

bool monitor_events_prepare(JNIEnv *env, Error *error);

/* Turns the events on or off, as the kinds that are on need them. Virtual threads can unmount to wait for a
 * monitor, so `wall` needs them too. */
void monitor_events_update(bool with_virtual_threads);

void monitor_events_set_callbacks(jvmtiEventCallbacks *callbacks);
