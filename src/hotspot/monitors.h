/* Who holds a monitor. JVMTI would tell, but stops every thread to do so. */
#pragma once

#include <sys/types.h>

#include "hotspot/layout.h"

/* At most one of the first three is set, and none if the monitor is free just now. */
typedef struct {
    pid_t tid;
    uint64_t java_id;
    Address clue; /* for monitor_is_held_by: the owner locked it before there was any contention */
    Address monitor;
} MonitorOwner;

/* For a thread that is about to wait. `object` is the locked object's address. */
MonitorOwner monitor_owner(Address java_thread, Address object);

bool monitor_is_held_by(Address java_thread, Address clue);
