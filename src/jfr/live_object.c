#include "jfr/live_object.h"

#include "jfr/schema.h"
#include "jfr/wire.h"

void live_object_write(const LiveObjectEvent *event, bool is_last, Buffer *out) {
    wire_event(out, is_last ? TYPE_LIVE_OBJECT : TYPE_SURVIVOR, 6,
               (uint64_t[]){event->ticks, event->thread, event->stack, event->class, event->bytes,
                            event->allocation_ticks});
    if (is_last) {
        /* Mission Control tells objects apart by their addresses, which we don't know. */
        uint64_t address = event->allocation_ticks, no_array = (uint32_t)INT32_MIN;
        wire_event(out, TYPE_OLD_OBJECT_SAMPLE, 14,
                   (uint64_t[]){event->ticks, 0, event->thread, event->stack, event->allocation_ticks,
                                event->bytes, event->ticks - event->allocation_ticks, WIRE_NO_VALUE, address,
                                event->class, STRING_NULL, 0, no_array, 0});
    }
}
