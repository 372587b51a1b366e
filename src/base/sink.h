/* Buffered output, so that a large file is never held whole. Append to `text`, and call sink_spill now and
 * then. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The caller fills in `write` and `target`; the other fields start as zero. */
typedef struct {
    bool (*write)(void *target, Text bytes, Error *error);
    void *target;

    Buffer text;
    Error error; /* the first one; nothing is written after it */
} Sink;

void sink_flush(Sink *sink);

/* Flushes if a block's worth has gathered. */
static inline void sink_spill(Sink *sink) {
    enum { SINK_BLOCK = 128 * 1024 };
    if (sink->text.size >= SINK_BLOCK) {
        sink_flush(sink);
    }
}

/* Writes what has gathered, and then a large text without copying it. */
void sink_write(Sink *sink, Text text);

/* Writes the rest, and frees the sink. */
bool sink_finish(Sink *sink, Error *error);

/* A `write` whose target points to a descriptor. */
bool sink_write_to_descriptor(void *target, Text bytes, Error *error);
