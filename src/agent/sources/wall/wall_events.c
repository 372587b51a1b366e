/* Writes wall-clock samples. */
#include "agent/sources/wall/wall.h"
#include "agent/threads/thread_filter.h"
#include "base/min_max.h"
#include "jfr/wire.h"

/* With `nobatch`, the most samples of one batch that are written as single events, so that a flush stays
 * small. */
enum { MOST_UNBATCHED = 16384 };

bool wall_wants(const Wall *wall, pid_t tid, const char *name) {
    return !is_own_thread(name) && thread_filter_passes(wall->filter, tid, name);
}

void wall_events_write(const EmitContext *context, WallBatch batch, uint64_t thread, uint64_t stack) {
    uint64_t step = batch.count > 1 ? batch.span / (batch.count - 1) : 0;
    uint64_t single = context->options->no_batch ? MIN(batch.count, MOST_UNBATCHED) : 0;
    for (uint64_t i = 0; i < single; i++) {
        wire_event(context->out, TYPE_EXECUTION_SAMPLE, 4,
                   (uint64_t[]){batch.first + i * step, thread, stack, batch.state});
    }
    if (single < batch.count) {
        wire_event(context->out, TYPE_WALL_SAMPLE, 6,
                   (uint64_t[]){batch.first + single * step, thread, stack, batch.state, batch.count - single,
                                batch.count > 1 ? batch.span - single * step : 0});
    }
}

static void write_running(const Wall *wall, const Event *event, EventKeys keys) {
    const EmitContext *context = wall->context;
    CodePosition position = EVENT_PAYLOAD(CodePosition, event);
    uint64_t count = event->weight / wall->interval;
    if (position.nmethod) {
        bool auditable = !context->names->saw_unloaded_method;
        if (auditable) {
            code_capture_count(context->code, position, (uint32_t)count);
        }
        code_capture_write_position(position, auditable, keys.ticks, context->out);
    }
    wall_events_write(context, (WallBatch){keys.ticks, .count = count, STATE_RUNNABLE_KEY}, keys.thread,
                      keys.stack);
}

/* The samples are spread evenly over the time that the virtual thread was unmounted. */
static void write_unmounted(const Wall *wall, const Event *event, EventKeys keys) {
    uint64_t count = MAX(event->weight / wall->interval, 1);
    uint64_t length = MIN(EVENT_PAYLOAD(WaitDetails, event).length, keys.ticks), step = length / count;
    wall_events_write(
        wall->context,
        (WallBatch){keys.ticks - length + step / 2, (count - 1) * step, count, STATE_SLEEPING_KEY}, keys.thread,
        keys.stack);
}

void wall_events_emit(void *state, EmitContext *context, const Event *event) {
    const Wall *wall = state;
    EventKeys keys;
    if (event->type == WALL_EVENT_RUNNING) {
        if (emit_begin(context, event, &keys)) {
            write_running(wall, event, keys);
        }
    } else if (thread_filter_passes(wall->filter, 0, event->mounted.name) &&
               emit_begin(context, event, &keys)) {
        write_unmounted(wall, event, keys);
    }
}
