#include "agent/hotspot/flags.h"

#include <string.h>

#include "agent/hotspot/layout.h"

static bool is_default(Address flag) {
    return (load_u32(flag + vm.flag.origin) & vm.flag.origin_mask) == 0;
}

VmFlag flag_find(const char *wanted) {
    Address flag = load_word(vm.flag.array);
    for (size_t left = load_word(vm.flag.count); left > 0; left--, flag += vm.flag.size) {
        const char *name = (const char *)load_word(flag + vm.flag.name);
        if (name && strcmp(name, wanted) == 0) {
            return (VmFlag){load_word(flag + vm.flag.value), is_default(flag)};
        }
    }
    return (VmFlag){0};
}

bool flag_is_on(const char *name) {
    VmFlag flag = flag_find(name);
    return flag.value && load_u8(flag.value);
}

/* Every JVM sets some flags by itself, such as the heap's size, and leaves most alone. */
bool flags_check_origins(void) {
    size_t count = load_word(vm.flag.count), changed = 0;
    for (size_t i = 0; i < count; i++) {
        changed += !is_default(load_word(vm.flag.array) + i * vm.flag.size);
    }
    return changed > 0 && changed < count / 2;
}
