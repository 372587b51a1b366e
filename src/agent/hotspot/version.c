#include "agent/hotspot/version.h"

#include <stdlib.h>
#include <string.h>

#include "arch/frames.h"

enum { NEWEST_TESTED = 27 };

unsigned version_of(unsigned jvmti_major) {
    return jvmti_major < 9 ? 8 : jvmti_major; /* JVMTI follows the JDK's numbers from 9 on */
}

static void assume(Address *constant, Address value) {
    *constant = *constant ? *constant : value;
}

/* For constants that only some JVMs have in their tables. */
static void assume_constants(VmLayout *layout) {
    assume(&layout->anchor.wrapper_slot, (Address)ENTRY_FRAME_WRAPPER_SLOT);
    assume(&layout->flag.origin_mask, 15);
    assume(&layout->monitor.anonymous_owner, 1);
    assume(&layout->monitor.highest_marker, 2);
    assume(&layout->oops.compact_class_shift, 42);
    assume(&layout->virtual.entry_parent, WORD);
}

void version_apply(VmLayout *layout) {
    unsigned jdk = layout->version;
    layout->is_newer_than_tested = jdk > NEWEST_TESTED;
    assume_constants(layout);

    layout->interpreter.bcp_slot = (Address)interpreted_bcp_slot(jdk >= 9);
    layout->stub_name = 2 * WORD;
    layout->method.native_function = layout->method.size;
    layout->virtual.entry_continuation = layout->virtual.entry_parent + WORD;
    layout->blob.continuation_name = jdk >= 21 ? "ontinuation" : "StubRoutines (3)";
    layout->symbol.length += jdk >= 12 && jdk < 15 ? 2 : 0; /* the upper half of _length_and_refcount */
    layout->symbol.hash += jdk >= 15 ? 2 : 0;               /* the upper half of _hash_and_refcount */
    layout->monitor.object_is_handle = jdk >= 16;           /* JDK-8247281 */
    layout->thread.object_is_handle = jdk >= 16;            /* JDK-8244997 */
    layout->unsigned5_bias = jdk >= 20;                     /* JDK-8292758 */
    layout->field_id_shift = jdk >= 28 ? 3 : 2;             /* JEP 401 */

    layout->operation_log = jdk >= 17 ? "_ZN6Events14_vm_operationsE" : "_ZN6Events9_messagesE";
    layout->metaspace.symbol = jdk >= 16   ? "_ZN9metaspaceL16g_global_limiterE"
                               : jdk >= 11 ? "_ZN14MetaspaceUtils15_capacity_wordsE"
                                           : "_ZN12MetaspaceAux15_capacity_wordsE";
    layout->metaspace.counters = jdk >= 16 ? 1 : 2;

    layout->has.internal_unsafe = jdk >= 9;
    layout->has.sampled_allocation = jdk >= 11;

    layout->quirks.continuations_need_preview = jdk < 21;
    layout->quirks.pushes_all_registers_for_math = jdk == 8;
    layout->quirks.compilers_copy_node_limit = jdk >= 9;
    layout->quirks.alloc_sampler_loses_tlab_bytes = jdk == 11;
    layout->quirks.retransforms_from_first_bytes = jdk < 20;
    layout->quirks.safepoint_time_includes_reaching = jdk < 13;
    layout->quirks.alloc_sampler_miscounts_large = jdk < 25;
}

Message version_warning(void) {
    Message warning;
    message_set(&warning,
                "JDK %u is newer than %d, the last that jplumb was tested on; it passed the self-checks",
                vm.version, NEWEST_TESTED);
    return warning;
}

bool version_has_renumbering_bug(const VmLayout *layout, const char *full_version) {
    static const struct {
        unsigned release;
        unsigned long fixed_in;
    } backports[] = {{11, 20}, {17, 8}, {20, 2}};
    const char *update = strstr(full_version, ".0.");
    for (size_t i = 0; update && i < COUNT_OF(backports); i++) {
        if (layout->version == backports[i].release) {
            return strtoul(update + strlen(".0."), NULL, 10) < backports[i].fixed_in;
        }
    }
    return layout->version < 21;
}
