/* JPLUMB_WRONG=NAME makes one of the agent's assumptions about the JVM wrong, as a later JDK could. */
#include <stdlib.h>
#include <string.h>

#include "agent/hotspot/version.h"

void real_apply(VmLayout *layout) __asm__("__real_version_apply");
void faulty_apply(VmLayout *layout) __asm__("__wrap_version_apply");

#define SHIFTED(member, by)                                                                                    \
    { #member, &vm.member, (Address)(by) }

static const struct {
    const char *name;
    Address *value, error;
} constants[] = {
    SHIFTED(flag.origin_mask, -15),
    SHIFTED(code_heap.segment_map, 2 * WORD),
    SHIFTED(blob.name, WORD),
    SHIFTED(nmethod.metadata.distances[1].offset, 4),
    SHIFTED(interpreter.codelet_opcode, WORD),
    SHIFTED(zgc.allocator, WORD),
    SHIFTED(oops.compact_class_shift, 1),
    SHIFTED(symbol.hash, -2),
    SHIFTED(virtual.cont_entry, WORD),
    SHIFTED(field_id_shift, 1),
    SHIFTED(thread.object_is_handle, -1),
    SHIFTED(oops.shift, 1),
    SHIFTED(klass.method_ids, WORD),
    SHIFTED(unsigned5_bias, -1),
    SHIFTED(interpreter.bcp_slot, 1),
    SHIFTED(anchor.wrapper_slot, 1),
    SHIFTED(cp_cache.pool_index, 2),
    SHIFTED(method.native_function, WORD),
    SHIFTED(monitor.object_is_handle, -1),
    SHIFTED(stub_name, -WORD),
};

void faulty_apply(VmLayout *layout) {
    const char *name = getenv("JPLUMB_WRONG");
    real_apply(layout);
    for (size_t i = 0; name && i < COUNT_OF(constants); i++) {
        *constants[i].value += strcmp(name, constants[i].name) == 0 ? constants[i].error : 0;
    }
    layout->is_newer_than_tested |= name && strcmp(name, "version") == 0;
}
