#include "agent/buffer/signal_sample.h"

#include "agent/hotspot/threads.h"
#include "agent/walk/walk.h"
#include "os/clock.h"
#include "os/thread.h"

bool signal_sample_take(SampleBuffers *buffers, SignalSample sample) {
    Reservation room;
    if (!buffers_reserve(buffers, sample.kind, &room)) {
        return false;
    }
    if (sample.context) {
        walk_stack(sample.context, sample.with_native_frames, &room.stack);
    }
    *room.event =
        (Event){sample.kind, sample.type, .tid = thread_id(), .time = clock_now(), .weight = sample.weight};
    EVENT_SET_PAYLOAD(room.event, room.stack.position);
    mounted_read(thread_current(), &room.event->mounted);
    buffers_submit(buffers, &room, (Text){0});
    return true;
}
