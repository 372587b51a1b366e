/* Reads the stack of a thread that is asleep, without waking it. */
#pragma once

#include "agent/hotspot/mounted.h"
#include "agent/walk/frame.h"
#include "os/proc.h"

typedef struct {
    Stack stack; /* the caller gives its frames and limit */
    MountedThread mounted;
    bool is_at_monitor; /* it waits to enter a monitor, or in Object.wait */
    uint64_t cpu;       /* the caller reads the thread's clock into this first */
} SleepingThread;

/* A walk is valid if the thread's CPU clock did not advance during it. Otherwise `cpu` is updated, and the walk
 * is tried again. */
ThreadActivity sleeping_thread_examine(Address java_thread, pid_t tid, bool with_native_frames,
                                       SleepingThread *sleeping);
