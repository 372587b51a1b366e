/* Writes CPU samples, and enters them in their threads' lines of the ledger. */
#include "agent/sources/cpu/cpu.h"
#include "agent/writer/emit_context.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"

void cpu_events_open(void *sampler, EmitContext *context) {
    context->ledger->interval = ((const CpuSampler *)sampler)->interval;
    context->ledger->kind = KIND_CPU;
    context->ledger->process_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t thread_key(EmitContext *context, const Event *event, const char *os_name, uint32_t slot) {
    if (!event->tid || slot != event->slot) {
        return thread_key_at_sample(context->thread_keys, slot, &event->mounted);
    }
    const MountedThread *mounted = slot == OTHER_THREADS ? &event->mounted : &(MountedThread){0};
    return thread_key_without_slot(context->thread_keys, event->tid, mounted, os_name);
}

/* The JFR event has no weight, so a sample that stands for several is repeated, an interval earlier each
 * time. */
void cpu_events_emit(void *sampler, EmitContext *context, const Event *event) {
    (void)sampler;
    CpuSample sample = EVENT_PAYLOAD(CpuSample, event);
    EventKeys keys = emit_locate(context, event);
    SampleLedger *ledger = &context->buffers->threads.slots[keys.slot].ledger;
    uint64_t flushes_at_keys = UINT64_MAX;
    bool auditable = false;
    for (uint64_t left = event->weight; left-- > 0;) {
        context->ledger->in_progress = (SampleInProgress){event, left + 1};
        bool has_room = emit_make_room(context, true);
        context->ledger->in_progress = (SampleInProgress){0};
        if (!has_room) {
            ledger->lost[LOSS_DISK] += left + 1;
            return;
        }
        if (flushes_at_keys != context->flushes) {
            flushes_at_keys = context->flushes;
            keys.stack = names_stack(context->names, event->frames, event->frame_count, event->truncated);
            keys.thread = thread_key(context, event, sample.os_name, keys.slot);
            /* If a frame has no name, an audit can't tell which frames are the compiled method's. */
            auditable = sample.position.nmethod && !context->names->saw_unloaded_method;
            if (auditable) {
                code_capture_count(context->code, sample.position, (uint32_t)left + 1);
            }
        }
        uint64_t ticks = keys.ticks - MIN(left * context->ledger->interval, keys.ticks);
        if (sample.position.nmethod) {
            code_capture_write_position(sample.position, auditable, ticks, context->out);
        }
        wire_event(context->out, TYPE_EXECUTION_SAMPLE, 4,
                   (uint64_t[]){ticks, keys.thread, keys.stack, STATE_DEFAULT_KEY});
        ledger->recorded++;
    }
}
