/* The sampled objects that may still be alive. live.c adds and removes them on the JVM's threads, and the
 * writer only reads them. The table belongs to the process and not to a recording, as the JVM can block those
 * threads for ever. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t serial; /* 0 while the entry is free; set last */
    _Atomic uint64_t weight; /* the bytes that it stands for */
    void *_Atomic reference; /* weak; NULL while someone is checking it */
    atomic_uint epoch;       /* how many GC pauses came before it */
    uint32_t next_free;
} LiveEntry;

typedef struct {
    LiveEntry *entries;
    uint32_t capacity;
    atomic_uint used;                     /* entries from here on were never used */
    atomic_uint collected_epochs;         /* objects of earlier epochs have survived a collection */
    _Atomic uint64_t heap_used;           /* bytes, soon after the last collection */
    atomic_bool trie_is_filling;          /* the writer is short of room for their stacks */
    struct RootPaths *_Atomic root_paths; /* of a search, until the writer takes them over */
} LiveTable;

/* Which entry an object has. The serial is 0 if it has none. */
typedef struct {
    uint64_t serial;
    uint32_t index;
} LiveHandle;
