#include "agent/sources/span/span_events.h"

#include "jfr/wire.h"

static Text take_field(Text *fields) {
    const char *end = memchr(fields->data, SPAN_FIELD_END, fields->size);
    Text field = {fields->data, end ? (size_t)(end - fields->data) : fields->size};
    *fields = text_after(*fields, field.size + (end != NULL));
    return field;
}

static uint64_t thread_key(EmitContext *context, uint64_t java_id, bool is_virtual, Text name) {
    Pools *pools = &context->names->pools;
    if (is_virtual) {
        return pools_virtual_thread(pools, java_id, name);
    }
    uint32_t slot = emit_find_java_thread(context, java_id);
    return slot != OTHER_THREADS ? thread_key_of_slot(context->thread_keys, slot)
                                 : pools_thread(pools, &(ThreadName){name, name, .java_id = java_id});
}

void span_events_emit(void *state, EmitContext *context, const Event *event) {
    (void)state;
    EventKeys keys;
    if (event->type == SPAN_ASYNC_CALL) {
        if (emit_begin(context, event, &keys)) {
            wire_event(context->out, TYPE_ASYNC_CALL, 3, (uint64_t[]){keys.ticks, keys.thread, keys.stack});
        }
        return;
    }
    if (!emit_admit(context, KIND_SPAN, event->weight)) {
        return;
    }
    Buffer *out = context->out;
    SpanDetails details = EVENT_PAYLOAD(SpanDetails, event);
    Text fields = event_text(event);
    uint64_t thread = thread_key(context, event->mounted.id, details.is_virtual, take_field(&fields));
    size_t record = wire_begin_record(out, event->type == SPAN_WHOLE ? TYPE_SPAN : TYPE_SPAN_VISIT);
    wire_number(out, event->time - context->origin - details.length);
    wire_number(out, details.length);
    wire_number(out, thread);
    wire_number(out, details.id);
    if (event->type == SPAN_WHOLE) {
        wire_number(out, details.stayed);
        for (int texts = 3; texts > 0; texts--) {
            wire_string(out, take_field(&fields));
        }
        wire_number(out, details.queries);
    } else {
        wire_number(out, details.is_task);
    }
    wire_end_record(out, record);
}
