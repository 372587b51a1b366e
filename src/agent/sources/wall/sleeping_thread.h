/* Reads the stack of a thread that is asleep, without waking it. */
#pragma once

#include "agent/hotspot/mounted.h"
#include "agent/walk/frame.h"
#include "os/proc.h"

typedef struct {
    Stack stack; /* the caller gives its frames and limit */
    MountedThread mounted;
    bool is_at_monitor; /* it waits to enter one, or on one */
    uint64_t cpu;       /* the caller reads the thread's clock into this first */
} SleepingThread;

/* A walk holds if the thread's clock stood still during it. Else `cpu` is read again, and it is tried anew. */
ThreadActivity sleeping_thread_examine(Address java_thread, pid_t tid, bool with_native_frames,
                                       SleepingThread *sleeping);
