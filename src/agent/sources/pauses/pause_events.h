/* Writes a pause as a jplumb.Pause, and again as the standard events that other tools know. */
#pragma once

#include "agent/sources/pauses/pause_join.h"
#include "agent/writer/emit_context.h"

/* `collections` counts those that were written, and numbers the next. */
void pause_events_write(const EmitContext *context, const Pause *pause, uint64_t *collections);
