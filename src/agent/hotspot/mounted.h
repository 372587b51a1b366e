/* The Java thread that runs on a JavaThread: its platform thread, or a virtual thread that is mounted on it,
 * with that one's Continuation. Safe in a signal handler. */
#pragma once

#include "agent/hotspot/heap.h"

typedef struct {
    uint64_t id; /* 0 for none */
    bool is_virtual, is_cut;
    char name[118]; /* at this moment, in modified UTF-8; empty if it has none, or none that can be read */
} MountedThread;

/* Call once `heap_fields` is filled, and not in a signal handler. False if something is missing that the frames
 * of virtual threads are found by. */
bool mounted_init(void);

/* While a thread mounts, the answer can be the carrier itself. */
void mounted_read(Address java_thread, MountedThread *mounted);

/* The same from a virtual thread's object. */
void virtual_thread_read(Address object, MountedThread *thread);

/* The JavaThread of any Thread object, or of its carrier; 0 while it is unmounted. */
Address mounted_java_thread(Address object);

/* The thread's ContinuationEntry, or 0. It lies in the stack, and the frames below it are the
 * continuation's. */
static inline Address mounted_entry(Address java_thread) {
    return vm.virtual.cont_entry ? load_pointer(java_thread, vm.virtual.cont_entry) : 0;
}

/* Where the frames in a StackChunk object begin. */
static inline Address chunk_stack(Address chunk) {
    return chunk + load_u32(heap_class(chunk) + vm.klass.layout_helper) / WORD * WORD;
}

/* The Continuation object of that entry. */
Address mounted_continuation(Address java_thread);
