/* Output that leaves in blocks, so that it is never held whole. Append to `text`, and spill now and then. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Set the first two and zero the rest. */
typedef struct {
    bool (*write)(void *target, Text bytes, Error *error);
    void *target;

    Buffer text;
    Error error; /* the first; nothing is written after it */
} Sink;

/* Writes the text out if there is much of it. */
void sink_spill(Sink *sink);

/* Writes the rest, and frees the sink. */
bool sink_finish(Sink *sink, Error *error);

/* A `write` whose target points to a descriptor. */
bool sink_write_to_descriptor(void *target, Text bytes, Error *error);
