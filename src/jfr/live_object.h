/* Writes one object in a snapshot of the live heap. Other readers add up all the objects in a file, so only the
 * last snapshot uses the types that they know: profiler.LiveObject and jdk.OldObjectSample. Earlier snapshots
 * use jplumb.Survivor. */
#pragma once

#include "base/buffer.h"

/* The fields of jplumb.Survivor and of profiler.LiveObject. */
typedef struct {
    uint64_t ticks, thread, stack, class, bytes, allocation_ticks;
} LiveObjectEvent;

void live_object_write(const LiveObjectEvent *event, bool is_last, Buffer *out);
