#include "hotspot/monitors.h"

#include "hotspot/threads.h"

enum { ANONYMOUS = 1, FIRST_ID = 3, LOCK_STACK_DEPTH = 8 };

MonitorOwner monitor_owner(Address java_thread, Address object) {
    bool known = vm.monitor.awaited && vm.monitor.owner;
    MonitorOwner found = {.monitor = known ? load_pointer(java_thread, vm.monitor.awaited) : 0};
    Address owner = found.monitor ? load_word(found.monitor + vm.monitor.owner) : 0;
    if (owner == ANONYMOUS) {
        Address locker = vm.monitor.stack_locker ? load_pointer(found.monitor, vm.monitor.stack_locker) : 0;
        found.clue = locker ? locker : object;
    } else if (vm.monitor.owner_id) {
        found.java_id = owner >= FIRST_ID ? owner : 0;
    } else if (thread_is_java(owner)) {
        found.tid = thread_tid(owner);
    } else if (could_be_pointer(owner)) {
        found.clue = owner; /* a place in its stack */
    }
    return found;
}

bool monitor_is_held_by(Address java_thread, Address clue) {
    if (load_word(java_thread + vm.thread.stack_base) - clue < load_word(java_thread + vm.threads.stack_size)) {
        return true;
    }
    Address locks = java_thread + vm.monitor.lock_stack + vm.monitor.locks;
    Address top = java_thread + load_u32(java_thread + vm.monitor.lock_stack + vm.monitor.lock_top);
    for (size_t i = 0; vm.monitor.lock_stack && i < LOCK_STACK_DEPTH && locks + i * WORD < top; i++) {
        if (load_word(locks + i * WORD) == clue) {
            return true;
        }
    }
    return false;
}
