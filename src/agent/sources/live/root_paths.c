#include "agent/sources/live/root_paths.h"

#include "base/memory.h"

void root_paths_free(RootPaths *paths) {
    if (paths) {
        interner_free(&paths->texts);
        buffer_free(&paths->paths);
        memory_free(paths, sizeof *paths);
    }
}
