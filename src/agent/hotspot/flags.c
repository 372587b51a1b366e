#include "agent/hotspot/flags.h"

#include <string.h>

#include "agent/hotspot/layout.h"

VmFlag flag_find(const char *wanted) {
    enum { ORIGIN_MASK = 15, FROM_DEFAULT = 0 };
    Address flag = load_word(vm.flag.array);
    for (size_t left = load_word(vm.flag.count); left > 0; left--, flag += vm.flag.size) {
        const char *name = (const char *)load_word(flag + vm.flag.name);
        if (name && strcmp(name, wanted) == 0) {
            return (VmFlag){load_word(flag + vm.flag.value),
                            (load_u32(flag + vm.flag.origin) & ORIGIN_MASK) == FROM_DEFAULT};
        }
    }
    return (VmFlag){0};
}
