#include "agent/writer/emit_context.h"

#include "base/min_max.h"
#include "jfr/wire.h"

/* Of one run, so that a batch stays small. */
enum { MOST_UNBATCHED = 16384 };

void desk_write_wall(const EmitContext *context, WallRun run, uint64_t thread, uint64_t stack) {
    uint64_t step = run.count > 1 ? run.span / (run.count - 1) : 0;
    uint64_t single = context->unbatched ? MIN(run.count, MOST_UNBATCHED) : 0;
    for (uint64_t i = 0; i < single; i++) {
        wire_event(context->out, TYPE_EXECUTION_SAMPLE, 4,
                   (uint64_t[]){run.first + i * step, thread, stack, run.state});
    }
    if (single < run.count) {
        wire_event(context->out, TYPE_WALL_SAMPLE, 6,
                   (uint64_t[]){run.first + single * step, thread, stack, run.state, run.count - single,
                                run.count > 1 ? run.span - single * step : 0});
    }
}
