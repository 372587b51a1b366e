/* The events for one object in a census of the live heap. Other readers add up all the objects in a file, so
 * only its last census has their types: profiler.LiveObject for some, and jdk.OldObjectSample for the rest. */
#pragma once

#include "base/buffer.h"

/* The fields of jplumb.Survivor and of profiler.LiveObject. */
typedef struct {
    uint64_t ticks, thread, stack, class, bytes, allocation_ticks;
} LiveObjectEvent;

void live_object_write(const LiveObjectEvent *event, bool is_last, Buffer *out);
