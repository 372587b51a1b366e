#include "agent/hotspot/jvm_memory.h"

#include "agent/hotspot/perf_counters.h"

AddressRange jvm_memory_heap(void) {
    Address heap = vm.oops.heap && vm.reserved.region ? load_word(vm.oops.heap) : 0;
    Address start = heap ? load_word(heap + vm.reserved.region + vm.reserved.start) : 0;
    return (AddressRange){start,
                          start ? start + load_word(heap + vm.reserved.region + vm.reserved.words) * WORD : 0};
}

MetaspaceCounters jvm_memory_find_metaspace(Libraries *libraries) {
    MetaspaceCounters counters = {.at_collection = perf_counter_find("sun.gc.metaspace.used")};
    guard_begin();
    counters.words[0] = libraries_variable(libraries, vm.some_function, vm.metaspace_words[0]);
    counters.words[1] = !counters.words[0] ? 0
                        : vm.metaspace_words[1]
                            ? libraries_variable(libraries, vm.some_function, vm.metaspace_words[1])
                            : counters.words[0] + WORD;
    guard_end();
    return counters;
}

uint64_t jvm_memory_metaspace(const MetaspaceCounters *counters) {
    return counters->words[1] ? (load_word(counters->words[0]) + load_word(counters->words[1])) * WORD
                              : perf_counter_read(counters->at_collection);
}
