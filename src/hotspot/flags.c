#include "hotspot/flags.h"

#include <string.h>

#include "hotspot/layout.h"

static Address find_flag(const char *wanted) {
    Address flag = load_word(vm.flag.array);
    for (size_t left = load_word(vm.flag.count); left > 0; left--, flag += vm.flag.size) {
        const char *name = (const char *)load_word(flag + vm.flag.name);
        if (name && strcmp(name, wanted) == 0) {
            return flag;
        }
    }
    return 0;
}

bool flag_enable_by_default(const char *name) {
    enum { ORIGIN_MASK = 15, FROM_DEFAULT = 0 };
    Address flag = find_flag(name);
    volatile bool *value = flag ? (bool *)load_word(flag + vm.flag.value) : NULL;
    if (value && (load_u32(flag + vm.flag.origin) & ORIGIN_MASK) == FROM_DEFAULT) {
        *value = true;
    }
    return value && *value;
}
