/* Writes a span, or its visit to another thread, to the file. */
#pragma once

#include "agent/writer/emit_context.h"

/* Event.type. For the first two, Event.mounted has the thread's Java id, even if that is a platform thread.
 * Their text has the thread's name and the span's name, trace id and labels, each ended by SPAN_FIELD_END. The
 * third is the stack of a call that no thread will wait for. */
typedef enum { SPAN_WHOLE, SPAN_VISIT, SPAN_ASYNC_CALL } SpanEventType;

enum { SPAN_FIELD_END = 1 };

/* The payload. `stayed` is how long the thread that began the span worked on it. */
typedef struct {
    uint64_t length, stayed, id;
    uint32_t queries;
    bool is_virtual;
    bool is_task; /* a visit that began as an executor took it from its queue */
} SpanDetails;

void span_events_emit(void *state, EmitContext *context, const Event *event);
