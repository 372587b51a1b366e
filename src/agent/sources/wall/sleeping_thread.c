#include "agent/sources/wall/sleeping_thread.h"

#include "agent/hotspot/monitors.h"
#include "agent/hotspot/threads.h"
#include "agent/native/code_map.h"
#include "agent/walk/walk.h"
#include "os/clock.h"

enum { WALK_TRIES = 3 };

ThreadActivity sleeping_thread_examine(Address java_thread, pid_t tid, bool with_native_frames,
                                       SleepingThread *sleeping) {
    for (int tries = 0; tries < WALK_TRIES; tries++) {
        ThreadRunState found = proc_thread_run_state(tid);
        if (found.activity != THREAD_ASLEEP) {
            return found.activity;
        }
        Address thread = java_thread;
        sleeping->stack = (Stack){sleeping->stack.frames, .limit = sleeping->stack.limit};
        guard_begin();
        thread = thread_is_java(thread) && thread_tid(thread) == tid ? thread : 0;
        /* Under an emulator, the kernel has only the emulator's registers, and its waits too. */
        CodeRange library;
        if (!code_map_find(found.pc, &library) && !code_map_find_newer(found.pc, &library)) {
            found.pc = found.sp = 0;
        }
        if (!found.sp && thread && thread_is_in_java(thread)) {
            guard_end();
            return THREAD_RUNNING;
        }
        sleeping->mounted = (MountedThread){0};
        mounted_read(thread, &sleeping->mounted);
        sleeping->is_at_monitor = monitor_is_blocking(thread);
        walk_sleeping_thread(thread, (FrameRegs){.pc = found.pc, .sp = found.sp}, with_native_frames,
                             &sleeping->stack);
        guard_end();
        uint64_t before = sleeping->cpu;
        if ((sleeping->cpu = clock_read(clock_of_thread(tid))) == before) {
            return THREAD_ASLEEP;
        }
    }
    return sleeping->cpu ? THREAD_RUNNING : THREAD_UNKNOWN;
}
