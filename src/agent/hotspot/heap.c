#include "agent/hotspot/heap.h"

#include "agent/hotspot/flags.h"
#include "agent/hotspot/zgc.h"

enum { HANDLE_TAGS = 3, FORWARDED = 3 };

HeapFields heap_fields;

/* Global, like `vm`, and never changed after heap_init. */
static struct {
    bool has_compressed_oops, has_compressed_classes, has_compact_headers, uses_zgc, uses_shenandoah;
} heap_mode;

void heap_init(void) {
    heap_mode.has_compressed_oops = flag_is_on("UseCompressedOops");
    heap_mode.has_compressed_classes =
        !flag_find("UseCompressedClassPointers").value || flag_is_on("UseCompressedClassPointers");
    heap_mode.has_compact_headers = flag_is_on("UseCompactObjectHeaders");
    heap_mode.uses_shenandoah = flag_is_on("UseShenandoahGC");
    heap_mode.uses_zgc = flag_is_on("UseZGC");
    if (heap_mode.uses_zgc) {
        zgc_init(!flag_find("ZGenerational").value || flag_is_on("ZGenerational"));
    }
}

/* When Shenandoah has moved an object, the old copy's mark word holds the new address. */
static Address forwardee(Address object) {
    Address header = heap_mode.uses_shenandoah && could_be_pointer(object) ? load_word(object) : 0;
    object = (header & FORWARDED) == FORWARDED ? header - FORWARDED : object;
    return could_be_pointer(object) ? object : 0;
}

Address heap_root(Address root) {
    Address reference = root ? load_word(root & ~(Address)HANDLE_TAGS) : 0;
    return forwardee(heap_mode.uses_zgc ? zgc_resolve(reference) : reference);
}

Address heap_field(Address object, size_t field) {
    if (!object || !field || !heap_mode.has_compressed_oops) {
        return object && field ? heap_root(object + field) : 0;
    }
    Address narrow = load_u32(object + field);
    return narrow ? forwardee(load_word(vm.oops.base) + (narrow << load_u32(vm.oops.shift))) : 0;
}

Address heap_element(Address array, size_t index) {
    size_t size = heap_mode.has_compressed_oops ? sizeof(uint32_t) : WORD;
    return heap_field(array, (heap_fields.elements + size - 1) / size * size + index * size);
}

Address heap_from_stack(Address reference) {
    return forwardee(heap_mode.uses_zgc ? zgc_resolve_on_stack(reference) : reference);
}

Address heap_class(Address object) {
    if (!object || !heap_mode.has_compressed_classes) {
        return load_pointer(object, WORD);
    }
    Address narrow = heap_mode.has_compact_headers ? load_word(object) >> vm.oops.compact_class_shift
                                                   : load_u32(object + WORD);
    return load_word(vm.oops.class_base) + (narrow << load_u32(vm.oops.class_shift));
}

bool heap_field_is_static(Address id) {
    enum { OF_INSTANCE = 2 };
    return !(id & OF_INSTANCE);
}

/* A static field's id points to a JNIid, in which the offset follows the Klass and another pointer. */
uint32_t heap_field_offset(Address id) {
    return heap_field_is_static(id) ? load_u32(id + 2 * WORD) : (uint32_t)(id >> vm.field_id_shift);
}
