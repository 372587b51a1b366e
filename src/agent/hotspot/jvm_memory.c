#include "agent/hotspot/jvm_memory.h"

#include "agent/hotspot/perf_counters.h"

AddressRange jvm_memory_heap(void) {
    Address heap = vm.oops.heap && vm.reserved.region ? load_word(vm.oops.heap) : 0;
    Address start = heap ? load_word(heap + vm.reserved.region + vm.reserved.start) : 0;
    return (AddressRange){start,
                          start ? start + load_word(heap + vm.reserved.region + vm.reserved.words) * WORD : 0};
}

MetaspaceCounters jvm_memory_find_metaspace(Libraries *libraries) {
    guard_begin();
    Address words = libraries_variable(libraries, vm.some_function, vm.metaspace.symbol);
    guard_end();
    return (MetaspaceCounters){words, perf_counter_find("sun.gc.metaspace.capacity")};
}

uint64_t jvm_memory_metaspace(const MetaspaceCounters *counters) {
    uint64_t words = 0;
    for (size_t i = 0; counters->words && i < vm.metaspace.counters; i++) {
        words += load_word(counters->words + i * WORD);
    }
    return counters->words ? words * WORD : perf_counter_read(counters->at_collection);
}
