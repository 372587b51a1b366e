/* What a search for GC roots has found. roots.c makes it, and hands it to the writer. */
#pragma once

#include "base/interner.h"

typedef struct {
    uint64_t serial;           /* of the tracked object; 0 if no path to it was found */
    uint32_t root, references; /* texts; docs/format.md has their form */
} ObjectPath;

typedef struct RootPaths {
    uint64_t time, pause, budget, objects_visited;
    bool is_finished;
    Interner texts;
    Buffer paths; /* ObjectPath, for each entry of the table of tracked objects */
} RootPaths;

void root_paths_free(RootPaths *paths);
