#include "agent/hotspot/monitors.h"

#include "agent/hotspot/mounted.h"
#include "agent/hotspot/threads.h"

/* 0 on a JVM with no lock stacks. */
static size_t lock_stack_depth(void) {
    return (vm.monitor.lock_stack_size - vm.monitor.lock_base) / WORD;
}

Address monitor_object(Address monitor) {
    Address root = monitor ? monitor + vm.monitor.object : 0;
    return heap_root(vm.monitor.object_is_handle ? load_pointer(root, 0) : root);
}

MonitorOwner monitor_owner(Address monitor) {
    MonitorOwner found = {0};
    Address owner = monitor ? load_word(monitor + vm.monitor.owner) : 0;
    if (owner == vm.monitor.anonymous_owner) {
        Address locker = vm.monitor.stack_locker ? load_pointer(monitor, vm.monitor.stack_locker) : 0;
        found.lock_hint = locker ? locker : monitor_object(monitor);
    } else if (vm.monitor.owner_id) {
        found.java_id = owner > vm.monitor.highest_marker ? owner : 0;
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
    for (size_t i = 0; i < lock_stack_depth() && locks + i * WORD < top; i++) {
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
    for (size_t i = 0; i < lock_stack_depth() && i + FRAME_LINK_WORDS < free_words; i++) {
        if (heap_from_stack(load_word(chunk + first + i * WORD)) == lock_hint ||
            heap_field(chunk, first + i * WORD) == lock_hint) {
            return true;
        }
    }
    return false;
}

/* The mark word points to the monitor, unless the JVM keeps monitors in a table. A new one is near the head of
 * the list. */
bool monitor_check_held(Address object, Address java_thread) {
    enum { LOCK_BITS = 3, INFLATED = 2, MOST_MONITORS = 100000 };
    Address mark = load_word(object);
    Address monitor = vm.monitor.in_use                ? load_pointer(vm.monitor.in_use, vm.monitor.list_head)
                      : (mark & LOCK_BITS) == INFLATED ? mark - INFLATED
                                                       : 0;
    for (size_t i = 0; vm.monitor.in_use && monitor && monitor_object(monitor) != object && i < MOST_MONITORS;
         i++) {
        monitor = load_pointer(monitor, vm.monitor.next);
    }
    return monitor && monitor_object(monitor) == object &&
           monitor_is_held_by(java_thread, monitor_owner(monitor));
}
