/* Writes a span, or its visit to another thread, to the file. */
#pragma once

#include "agent/writer/emit_context.h"

/* Event.type. Event.mounted has the thread's Java id, even if that is a platform thread. The text has the
 * thread's name and the span's name, trace id and labels, with a byte of 1 between them. */
enum { SPAN_WHOLE, SPAN_VISIT };

/* The payload. `stayed` is how long the thread that began the span worked on it. */
typedef struct {
    uint64_t length, stayed, id;
    bool is_virtual;
} SpanDetails;

void span_events_emit(void *state, EmitContext *context, const Event *event);
