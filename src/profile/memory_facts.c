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

static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const MemoryReading *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

bool memory_facts_choose_readings(const MemoryFacts *facts, Buffer *chosen) {
    const MemoryReading *all = BUFFER_ITEMS(&facts->readings, MemoryReading), *largest = all;
    size_t count = BUFFER_COUNT(&facts->readings, MemoryReading);
    bool tracks_native = false, has_others = false;
    for (size_t i = 0; i < count; i++) {
        largest = all[i].resident > largest->resident ? &all[i] : largest;
    }
    for (size_t i = 0; i < count; i++) {
        tracks_native |= all[i].process == largest->process && all[i].tracks_native;
        has_others |= all[i].process != largest->process;
    }
    for (size_t i = 0; i < count; i++) {
        if (all[i].process == largest->process && all[i].tracks_native == tracks_native) {
            buffer_append(chosen, &all[i], sizeof *all);
        }
    }
    buffer_sort(chosen, sizeof(MemoryReading), by_time, NULL);
    return has_others;
}

void memory_facts_free(MemoryFacts *facts) {
    buffer_free(&facts->readings);
    buffer_free(&facts->searches);
    buffer_free(&facts->paths);
    interner_free(&facts->unseen);
}
