/* The Java thread that runs on a thread of the system: its own, or a virtual one that it carries, with that
 * one's frozen frames. Safe in a signal handler. */
#pragma once

#include "agent/hotspot/heap.h"

typedef struct {
    uint64_t id; /* 0 for none */
    bool is_virtual, is_cut;
    char name[118]; /* at this moment, in modified UTF-8; empty if it has none, or none that can be read */
} MountedThread;

/* While a thread mounts, the answer can be the carrier itself. */
void mounted_read(Address java_thread, MountedThread *mounted);

/* The same from a virtual thread's object. */
void virtual_thread_read(Address object, MountedThread *thread);

/* The JavaThread of any Thread object, or of its carrier; 0 while it is unmounted. */
Address mounted_java_thread(Address object);

/* The place in a thread's stack at which it entered a continuation, or 0. The frames before it are the
 * continuation's. */
static inline Address mounted_entry(Address java_thread) {
    return vm.virtual.cont_entry ? load_pointer(java_thread, vm.virtual.cont_entry) : 0;
}

/* Where the words of a chunk of frozen frames begin. */
static inline Address chunk_stack(Address chunk) {
    return chunk + load_u32(heap_class(chunk) + vm.klass.layout_helper) / WORD * WORD;
}

/* The Continuation object of that entry. */
Address mounted_continuation(Address java_thread);
