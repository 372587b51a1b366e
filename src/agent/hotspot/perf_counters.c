#include "agent/hotspot/perf_counters.h"

#include <string.h>

/* Offsets in the prologue and in an entry. They are fixed by the format, version 2, which jstat reads too. */
enum { MAJOR_VERSION = 5, FIRST_ENTRY = 24, ENTRY_COUNT = 28 };
enum { ENTRY_SIZE = 0, ENTRY_NAME = 4, ENTRY_VALUE = 16 };
enum { MOST_ENTRIES = 4096 };

const volatile void *perf_counter_find(const char *name) {
    Address start = vm.perf_memory ? load_word(vm.perf_memory) : 0, value = 0;
    if (!start || load_u8(start + MAJOR_VERSION) != 2) {
        return NULL;
    }
    guard_begin();
    Address entry = start + load_u32(start + FIRST_ENTRY);
    for (uint32_t i = 0; !value && i < load_u32(start + ENTRY_COUNT) && i < MOST_ENTRIES; i++) {
        char found[64];
        guard_copy_string(found, entry + load_u32(entry + ENTRY_NAME), sizeof found);
        value = strcmp(found, name) == 0 ? entry + load_u32(entry + ENTRY_VALUE) : 0;
        entry += load_u32(entry + ENTRY_SIZE);
    }
    guard_end();
    return (const volatile void *)value;
}

void perf_counter_read_text(const volatile void *counter, char *text, size_t capacity) {
    const volatile char *from = counter;
    size_t length = 0;
    while (from && length + 1 < capacity && (text[length] = from[length])) {
        length++;
    }
    text[length] = '\0';
}
