#include "profile/memory_facts.h"

const struct MemoryPartName memory_part_names[MEMORY_PART_COUNT] = {
    {"heap", "heap", "Java heap"},
    {"metaspace", "metaspace", "Metaspace"},
    {"code", "code", "Compiled code"},
    {"stacks", "stacks", "Thread stacks"},
    {"sampledNative", "native", "Sampled native memory"},
    {"allocatorFree", "allocator_free", "Held free by the allocator"},
    {"files", "files", "Files"},
    {"profiler", "profiler", "jplumb itself"},
};

int64_t memory_reading_unexplained(const MemoryReading *reading) {
    int64_t rest = (int64_t)reading->resident;
    for (MemoryPart part = 0; part < MEMORY_PART_COUNT; part++) {
        rest -= (int64_t)reading->parts[part];
    }
    return rest;
}

void memory_facts_free(MemoryFacts *facts) {
    buffer_free(&facts->readings);
    buffer_free(&facts->searches);
    buffer_free(&facts->paths);
    interner_free(&facts->unseen);
}
