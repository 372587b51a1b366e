#include "hotspot/mounted.h"

#include "hotspot/threads.h"

/* Of a ContinuationEntry. */
enum { ENTRY_PARENT = WORD, ENTRY_CONTINUATION = 2 * WORD };

static Address mounted_object(Address java_thread) {
    Address object = vm.virtual.mounted ? heap_root(load_pointer(java_thread, vm.virtual.mounted)) : 0;
    return object && object != heap_root(load_pointer(java_thread, vm.virtual.carrier)) ? object : 0;
}

void virtual_thread_read(Address object, VirtualThread *thread) {
    Address string = heap_field(object, heap_fields.name), array = heap_field(string, heap_fields.bytes);
    Address elements = array + heap_fields.elements;
    size_t length = array && !load_u8(string + heap_fields.coder) ? load_u32(elements - sizeof(uint32_t)) : 0;
    length = length < sizeof thread->name ? length : sizeof thread->name - 1;
    guard_copy(thread->name, elements, length);
    thread->name[length] = '\0';
    thread->id = heap_thread_id(object);
}

void mounted_read(Address java_thread, VirtualThread *mounted) {
    Address object = mounted_object(java_thread);
    virtual_thread_read(object, mounted);
    if (object && vm.monitor.owner_id) {
        mounted->id = load_word(java_thread + vm.monitor.owner_id); /* no collector moves this one */
    }
}

Address mounted_java_thread(Address object) {
    Address own = load_pointer(object, heap_fields.java_thread);
    Address found = own ? own : load_pointer(heap_field(object, heap_fields.carrier), heap_fields.java_thread);
    return thread_is_java(found) ? found : 0;
}

/* The entry's reference is out of date while ZGC has not visited the stack, so the thread's own comes first. */
Address mounted_continuation(Address java_thread) {
    Address entry = mounted_entry(java_thread);
    Address object = entry && !load_word(entry + ENTRY_PARENT) ? mounted_object(java_thread) : 0;
    return object  ? heap_field(object, heap_fields.continuation)
           : entry ? heap_from_stack(load_word(entry + ENTRY_CONTINUATION))
                   : 0;
}
