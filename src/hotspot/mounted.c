#include "hotspot/mounted.h"

#include <stdatomic.h>
#include <string.h>

#include "hotspot/flags.h"
#include "hotspot/threads.h"

static HeapFields fields;
static bool is_compressed;
static atomic_bool reads_ids, reads_names;

static Address load_handle(Address java_thread, size_t handle) {
    Address place = load_pointer(java_thread, handle);
    return place ? load_word(place) : 0;
}

static Address load_reference(Address object, size_t field) {
    if (!object || !is_compressed) {
        return load_pointer(object, field);
    }
    Address narrow = load_u32(object + field);
    return narrow ? load_word(vm.virtual.base) + (narrow << load_u32(vm.virtual.shift)) : 0;
}

static void read_name(Address thread, VirtualThread *found) {
    Address string = load_reference(thread, fields.name), array = load_reference(string, fields.bytes);
    size_t length =
        array && !load_u8(string + fields.coder) ? load_u32(array + fields.elements - sizeof(uint32_t)) : 0;
    length = length < sizeof found->name ? length : sizeof found->name - 1;
    guard_copy(found->name, array + fields.elements, length);
    found->name[length] = '\0';
}

void mounted_init(HeapFields given, uint64_t own_id, const char *own_name) {
    VmFlag compression = flag_find("UseCompressedOops");
    Address own = vm.virtual.mounted && vm.virtual.carrier ? load_handle(thread_current(), vm.virtual.carrier)
                                                           : 0;
    VirtualThread found;
    fields = given;
    is_compressed = compression.value && load_u8(compression.value);
    reads_ids = own && load_word(own + fields.id) == own_id;
    if (reads_ids) {
        read_name(own, &found);
        reads_names = *found.name && strncmp(found.name, own_name, sizeof found.name - 1) == 0;
    }
}

void mounted_read(Address java_thread, VirtualThread *mounted) {
    Address object = java_thread && vm.virtual.mounted ? load_handle(java_thread, vm.virtual.mounted) : 0;
    mounted->id = 0;
    mounted->name[0] = '\0';
    if (object && object != load_handle(java_thread, vm.virtual.carrier)) {
        mounted->id = vm.monitor.owner_id ? load_word(java_thread + vm.monitor.owner_id)
                      : reads_ids         ? load_word(object + fields.id)
                                          : 0;
        if (reads_names) {
            read_name(object, mounted);
        }
    }
}
