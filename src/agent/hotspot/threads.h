/* HotSpot's own objects for Java threads. */
#pragma once

#include <sys/types.h>

#include "agent/hotspot/layout.h"

/* Learns how to find any thread's JavaThread, given the calling thread's JavaThread and JNIEnv. */
bool threads_init(Address java_thread, Address jni_env, Error *error);

/* The rest is safe in a signal handler. */

/* The calling thread's JavaThread; 0 on a GC thread, a foreign one, or one that is starting or ending. */
Address thread_current(void);

/* Whether the address, which may be garbage, is that of a JavaThread. */
bool thread_is_java(Address thread);

/* The thread may have ended: then the answer is 0, or garbage. */
/* Whether it runs Java code, or a leaf call from that, and so has no anchor. */
static inline bool thread_is_in_java(Address java_thread) {
    return load_u32(java_thread + vm.thread.state) == vm.thread.in_java;
}

pid_t thread_tid(Address java_thread);

/* All that the calling thread has allocated in the Java heap, or 0 if that is unknown. */
uint64_t thread_allocated_bytes(void);

/* The last Java frame, from a JavaFrameAnchor. Its sp is 0 while the thread is in Java code, or has no Java
 * frame. */
FrameRegs anchor_position(Address anchor);
