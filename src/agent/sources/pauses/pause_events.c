#include "agent/sources/pauses/pause_events.h"

#include "agent/sources/pauses/collections.h"
#include "base/min_max.h"
#include "jfr/wire.h"

enum { NO_THREAD = 0 };

static size_t begin_standard(Buffer *out, TypeId type, uint64_t start, uint64_t length) {
    size_t record = wire_begin_record(out, type);
    wire_number(out, start);
    wire_number(out, length);
    wire_number(out, NO_THREAD);
    return record;
}

static void write_safepoint(Buffer *out, const Pause *pause, uint64_t start, uint64_t stopped) {
    wire_event(
        out, TYPE_SAFEPOINT_BEGIN, 6,
        (uint64_t[]){start, pause->time_to_reach, NO_THREAD, pause->last_id, load_u32(vm.threads.count), 0});
    size_t record = begin_standard(out, TYPE_VM_OPERATION, start + pause->time_to_reach, stopped);
    wire_string(out, text_of(*pause->operation.name ? pause->operation.name : "Unknown"));
    wire_number(out, true);  /* at a safepoint */
    wire_number(out, false); /* as the JDK has it where the caller is unknown */
    wire_number(out, NO_THREAD);
    wire_number(out, pause->last_id);
    wire_end_record(out, record);
}

static void write_collection(Buffer *out, const Pause *pause, uint64_t start, uint64_t stopped, uint64_t id) {
    size_t record = begin_standard(out, TYPE_GC_PAUSE, start, stopped);
    wire_number(out, id);
    wire_string(out, text_of("GC Pause"));
    wire_end_record(out, record);
    if (collector_ends_in_one_pause(pause->collector)) {
        record = begin_standard(out, TYPE_GARBAGE_COLLECTION, start, stopped);
        wire_number(out, id);
        wire_string(out, text_of(pause->collector));
        wire_string(out, text_of(pause->operation.cause));
        wire_number(out, stopped);
        wire_number(out, stopped);
        wire_end_record(out, record);
    }
}

/* With `jfrsync` the standard events are the JDK's own, and ours would count each pause twice. */
void pause_events_write(const EmitContext *context, const Pause *pause, uint64_t *collections) {
    Buffer *out = context->out;
    uint64_t start = MAX(pause->operation.start, context->origin) - context->origin;
    uint64_t length = pause->operation.end - pause->operation.start, stopped = length - pause->time_to_reach;
    size_t record = wire_begin_record(out, TYPE_PAUSE);
    wire_number(out, start);
    wire_number(out, length);
    wire_number(out, pause->time_to_reach);
    wire_string(out, text_of(pause->operation.name));
    wire_string(out, text_of(pause->collector ? pause->collector : ""));
    wire_string(out, text_of(pause->operation.cause));
    wire_number(out, pause->safepoints);
    wire_number(out, pause->is_estimated);
    wire_end_record(out, record);
    if (!*context->options->jfr_sync && pause->safepoints == 1) {
        write_safepoint(out, pause, start, stopped);
    }
    if (!*context->options->jfr_sync && pause->collector) {
        write_collection(out, pause, start + pause->time_to_reach, stopped, (*collections)++);
    }
}
