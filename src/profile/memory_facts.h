/* What recordings say about memory beyond their samples: the ledger of resident memory, the paths from GC
 * roots, and the libraries whose allocations are unseen. */
#pragma once

#include "base/interner.h"

typedef enum {
    MEMORY_HEAP,
    MEMORY_METASPACE,
    MEMORY_CODE,
    MEMORY_STACKS,
    MEMORY_NATIVE,
    MEMORY_ALLOCATOR_FREE,
    MEMORY_FILES,
    MEMORY_PROFILER,
    MEMORY_PART_COUNT,
} MemoryPart;

extern const struct MemoryPartName { const char *field, *json, *words; } memory_part_names[MEMORY_PART_COUNT];

typedef struct {
    uint64_t process, time;
    uint64_t resident, parts[MEMORY_PART_COUNT]; /* bytes */
    bool tracks_native;                          /* else the two parts for native memory are 0 */
} MemoryReading;

typedef struct {
    uint64_t process, time;
    uint64_t pause, budget, objects; /* 0 in one of the JDK's */
    bool is_finished;
} RootSearch;

/* Sampled objects of one stack that are held in the same way. */
typedef struct {
    uint64_t process, time; /* of its search */
    uint64_t bytes;
    uint32_t stack;            /* with the objects' class on top */
    uint32_t root, references; /* strings; see root_chain.h */
} RootPath;

/* A zeroed one is empty. */
typedef struct {
    Buffer readings, searches, paths;
    Interner unseen;      /* each is a library and the reason */
    bool has_raw_samples; /* async-profiler's, whose sizes are not weighed */
} MemoryFacts;

/* Negative if the estimates of the parts add up to more than is resident. */
int64_t memory_reading_unexplained(const MemoryReading *reading);

/* Fills an empty buffer with the readings of the process that got largest, in order. If native memory was
 * tracked, only those that have it. Returns whether there are other processes. */
bool memory_facts_choose_readings(const MemoryFacts *facts, Buffer *chosen);

void memory_facts_free(MemoryFacts *facts);
