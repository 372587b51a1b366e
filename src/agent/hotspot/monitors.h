/* Who holds a monitor. JVMTI would tell, but stops every thread to do so. Safe in a signal handler. */
#pragma once

#include "agent/hotspot/layout.h"

/* At most one of these is set, and none if the monitor is free just now. */
typedef struct {
    Address java_thread;
    uint64_t java_id;
    Address lock_hint; /* if it was locked before it was inflated: the object, or a BasicLock's address */
} MonitorOwner;

/* The ObjectMonitor that a thread waits to enter, or 0. */
static inline Address monitor_pending(Address java_thread) {
    return load_pointer(java_thread, vm.monitor.pending);
}

/* Whether it waits to enter one, or is in Object.wait. */
static inline bool monitor_is_blocking(Address java_thread) {
    return monitor_pending(java_thread) || load_pointer(java_thread, vm.monitor.waiting);
}

/* Whether a virtual thread unmounts to enter a monitor, and in Object.wait (JEP 491). */
static inline bool monitors_unmount(void) {
    return vm.monitor.owner_id != 0;
}

Address monitor_object(Address monitor);
MonitorOwner monitor_owner(Address monitor);
/* A lock hint does not name the owner, so the caller asks this of each thread in turn. */
bool monitor_is_held_by(Address java_thread, MonitorOwner owner);

/* The same for the object of a virtual thread that is unmounted, and a MonitorOwner's lock hint. */
bool monitor_is_held_by_unmounted(Address thread, Address lock_hint);

/* A self-check: whether the object has a monitor, which names it, and this thread as its owner. */
bool monitor_check_held(Address object, Address java_thread);
