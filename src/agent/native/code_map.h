/* Which addresses hold native code, and where its unwind tables are.
 * One thread publishes the map and signal handlers read it. What it points to may be unloaded at any time. */
#pragma once

#include <stdbool.h>

#include "os/guard.h"

enum { CODE_MAP_CAPACITY = 4096 };

typedef struct {
    Address start, end;
    Address eh_frame_hdr; /* .eh_frame_hdr, or 0 */
} CodeRange;

/* The ranges are sorted. Those past the capacity are left out. */
void code_map_publish(const CodeRange *ranges, size_t count);

bool code_map_find(Address pc, CodeRange *range);

/* For a library that was loaded after the map was published: asks the C library, if that can tell. The range
 * may include data. */
bool code_map_find_newer(Address pc, CodeRange *range);
