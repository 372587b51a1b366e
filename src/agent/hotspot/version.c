#include "agent/hotspot/version.h"

#include <stdlib.h>
#include <string.h>

#include "arch/frames.h"

void version_apply(VmLayout *layout, unsigned jvmti_major) {
    unsigned jdk = jvmti_major < 9 ? 8 : jvmti_major; /* JVMTI follows the JDK's numbers from 9 on */
    layout->version = jdk;

    layout->interpreter.bcp_slot = (Address)interpreted_bcp_slot(jdk >= 9);
    layout->symbol.hash += jdk >= 15 ? 2 : 0;     /* the upper half of _hash_and_refcount */
    layout->monitor.object_is_handle = jdk >= 16; /* JDK-8247281 */
    layout->thread.object_is_handle = jdk >= 16;  /* JDK-8244997 */
    layout->unsigned5_bias = jdk >= 20;           /* JDK-8292758 */

    layout->has.internal_unsafe = jdk >= 9;
    layout->has.sampled_allocation = jdk >= 11;

    layout->quirks.compilers_copy_node_limit = jdk >= 9;
    layout->quirks.alloc_sampler_loses_tlab_bytes = jdk == 11;
    layout->quirks.retransforms_from_first_bytes = jdk < 20;
    layout->quirks.alloc_sampler_miscounts_large = jdk < 25;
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
