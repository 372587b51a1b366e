#include "agent/hotspot/monitors.h"

#include "agent/hotspot/mounted.h"
#include "agent/hotspot/threads.h"

enum { ANONYMOUS = 1, FIRST_ID = 3, LOCK_STACK_DEPTH = 8 };

Address monitor_object(Address monitor) {
    Address root = monitor ? monitor + vm.monitor.object : 0;
    return heap_root(vm.monitor.object_is_handle ? load_pointer(root, 0) : root);
}

MonitorOwner monitor_owner(Address monitor) {
    MonitorOwner found = {0};
    Address owner = monitor ? load_word(monitor + vm.monitor.owner) : 0;
    if (owner == ANONYMOUS) {
        Address locker = vm.monitor.stack_locker ? load_pointer(monitor, vm.monitor.stack_locker) : 0;
        found.lock_hint = locker ? locker : monitor_object(monitor);
    } else if (vm.monitor.owner_id) {
        found.java_id = owner >= FIRST_ID ? owner : 0;
    } else if (thread_is_java(owner)) {
        found.java_thread = owner;
    } else if (could_be_pointer(owner)) {
        found.lock_hint = owner; /* a BasicLock in the owner's stack */
    }
    return found;
}

bool monitor_is_held_by(Address java_thread, MonitorOwner owner) {
    Address lock_hint = owner.lock_hint;
    if (!lock_hint) {
        return owner.java_id ? load_word(java_thread + vm.monitor.owner_id) == owner.java_id
                             : owner.java_thread == java_thread;
    }
    if (load_word(java_thread + vm.thread.stack_base) - lock_hint <
        load_word(java_thread + vm.threads.stack_size)) {
        return true;
    }
    Address locks = java_thread + vm.monitor.lock_stack + vm.monitor.lock_base;
    Address top = java_thread + load_u32(java_thread + vm.monitor.lock_stack + vm.monitor.lock_top);
    for (size_t i = 0; vm.monitor.lock_stack && i < LOCK_STACK_DEPTH && locks + i * WORD < top; i++) {
        if (heap_from_stack(load_word(locks + i * WORD)) == lock_hint) {
            return true;
        }
    }
    return false;
}

/* Its lock stack is saved in the first words of its newest StackChunk. The references are compressed once a
 * collector has visited the chunk. */
bool monitor_is_held_by_unmounted(Address thread, Address lock_hint) {
    Address chunk = heap_field(heap_field(thread, heap_fields.continuation), heap_fields.tail);
    size_t free_words = chunk ? load_u32(chunk + heap_fields.chunk.sp) : 0,
           first = chunk ? chunk_stack(chunk) - chunk : 0;
    for (size_t i = 0; i < LOCK_STACK_DEPTH && i + FRAME_LINK_WORDS < free_words; i++) {
        if (heap_from_stack(load_word(chunk + first + i * WORD)) == lock_hint ||
            heap_field(chunk, first + i * WORD) == lock_hint) {
            return true;
        }
    }
    return false;
}
