/* Finds the libraries whose allocations the hooks can't see, and says so in the recording. For the writer
 * thread.
 */
#pragma once

#include "agent/writer/emit_context.h"

typedef struct {
    Address allocator, c_library, loader; /* an address in each of the libraries that rightly have a malloc */
    Interner findings;                    /* each is a library's name, a NUL, and the reason */
    uint32_t written;                     /* how many of them are in this file */
} UnseenLibraries;

void unseen_init(UnseenLibraries *unseen);

/* Writes those that are new, or else all. */
void unseen_write(UnseenLibraries *unseen, EmitContext *context, bool writes_all);
