#include "agent/redefined.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "hotspot/layout.h"

enum { FIRST_JDK_THAT_KEEPS_UP = 20, MARKS = 1 << 16 };

static atomic_bool marks[MARKS];

static atomic_bool *mark_of(Text class_name) {
    return &marks[hash_bytes(class_name.data, class_name.size) % MARKS];
}

void redefined_note(Text class_name) {
    *mark_of(class_name) = vm.version < FIRST_JDK_THAT_KEEPS_UP;
}

bool redefined_by_another(Text class_name) {
    return *mark_of(class_name);
}
