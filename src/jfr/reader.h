/* Reads a recording of any version and writer, chunk by chunk. It holds two chunks at most. */
#pragma once

#include "base/stream.h"
#include "jfr/chunk.h"

typedef struct {
    bool (*visit)(void *state, const Chunk *chunk, Error *error);
    void *state;
    Warnings *warnings;
} ChunkVisitor;

bool reader_recognizes(Stream *stream);

/* Visits the good part of a damaged file, with warnings. Fails if there is none, or if a visit does. */
bool reader_read(Stream *stream, ChunkVisitor visitor, Error *error);
