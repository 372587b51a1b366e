#include "agent/hotspot/mounted.h"

#include "agent/hotspot/code.h"
#include "agent/hotspot/flags.h"
#include "agent/hotspot/threads.h"

static void find_entry_offset(Address blob, void *found) {
    if (!*(size_t *)found && blob_role(blob) == BLOB_CONTINUATIONS) {
        *(size_t *)found = cont_entry_offset_in_stubs(blob_code(blob), blob + load_u32(blob + vm.blob.size));
    }
}

bool mounted_init(void) {
    size_t in_stubs = 0;
    if (!vm.virtual.vthread || !flag_is_on("VMContinuations")) {
        return true;
    }
    code_visit_blobs(find_entry_offset, &in_stubs);
    vm.virtual.cont_entry = vm.virtual.cont_entry ? vm.virtual.cont_entry : in_stubs;
    const size_t fields[] = {heap_fields.carrier,
                             heap_fields.continuation,
                             heap_fields.tail,
                             heap_fields.chunk.parent,
                             heap_fields.chunk.size,
                             heap_fields.chunk.sp,
                             heap_fields.chunk.bottom | heap_fields.chunk.arguments};
    bool is_whole = in_stubs && in_stubs == vm.virtual.cont_entry;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        is_whole &= fields[i] != 0;
    }
    return is_whole || (!in_stubs && vm.quirks.continuations_need_preview);
}

static Address platform_object(Address java_thread) {
    Address root = java_thread ? java_thread + vm.thread.object : 0;
    return heap_root(vm.thread.object_is_handle ? load_pointer(root, 0) : root);
}

static Address mounted_object(Address java_thread) {
    Address object = vm.virtual.vthread ? heap_root(load_pointer(java_thread, vm.virtual.vthread)) : 0;
    return object && object != platform_object(java_thread) ? object : 0;
}

/* Encodes a UTF-16 code unit in the JVM's modified UTF-8, where each half of a surrogate pair is encoded by
 * itself. Returns the length. */
static size_t encode(uint16_t unit, char *out) {
    size_t length = unit && unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
    for (size_t i = length - 1; i > 0; i--, unit >>= 6) {
        out[i] = (char)(0x80 | (unit & 0x3f));
    }
    *out = (char)(length == 1 ? unit : length == 2 ? 0xc0 | unit : 0xe0 | unit);
    return length;
}

static void read_name(Address object, MountedThread *thread) {
    enum { LONGEST_UNIT = 3 };
    Address string = heap_field(object, heap_fields.name), array = heap_field(string, heap_fields.bytes);
    Address elements = array + heap_fields.elements;
    bool is_valid = array && heap_class(string) == heap_fields.string_class;
    bool is_wide = is_valid && (!heap_fields.coder || load_u8(string + heap_fields.coder));
    size_t units = is_valid ? load_u32(array + heap_fields.length) >> (is_wide && heap_fields.coder) : 0;
    size_t length = 0, read = 0;
    for (; read < units && length + LONGEST_UNIT < sizeof thread->name; read++) {
        length +=
            encode(is_wide ? load_u16(elements + 2 * read) : load_u8(elements + read), thread->name + length);
    }
    thread->name[length] = '\0';
    thread->is_cut = read < units;
}

static void read_thread(Address object, bool is_virtual, MountedThread *thread) {
    read_name(object, thread);
    thread->id = heap_thread_id(object);
    thread->is_virtual = is_virtual;
}

void virtual_thread_read(Address object, MountedThread *thread) {
    read_thread(object, true, thread);
}

void mounted_read(Address java_thread, MountedThread *mounted) {
    Address object = mounted_object(java_thread);
    read_thread(object ? object : platform_object(java_thread), object != 0, mounted);
    if (object && vm.monitor.owner_id) {
        mounted->id = load_word(java_thread + vm.monitor.owner_id); /* no collector moves a JavaThread */
    }
}

Address mounted_java_thread(Address object) {
    Address own = load_pointer(object, heap_fields.java_thread);
    Address found = own ? own : load_pointer(heap_field(object, heap_fields.carrier), heap_fields.java_thread);
    return thread_is_java(found) ? found : 0;
}

/* The ContinuationEntry's reference is stale until ZGC has processed the stack, so the virtual thread's own
 * field is preferred. */
Address mounted_continuation(Address java_thread) {
    Address entry = mounted_entry(java_thread);
    Address object = entry && !load_word(entry + vm.virtual.entry_parent) ? mounted_object(java_thread) : 0;
    return object  ? heap_field(object, heap_fields.continuation)
           : entry ? heap_from_stack(load_word(entry + vm.virtual.entry_continuation))
                   : 0;
}
