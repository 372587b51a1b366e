/* Reads a recording of any version and writer, chunk by chunk. It holds two chunks at most. A visitor that
 * goes on with a chunk after its visit must hold it, and the one before it. */
#pragma once

#include "base/stream.h"
#include "jfr/chunk.h"

typedef struct {
    bool (*visit)(void *state, const Chunk *chunk, Error *error);
    void *state;
    Warnings *warnings;
} ChunkVisitor;

bool reader_recognizes(Stream *stream);
bool reader_recognizes_start(Text start);

/* Visits each chunk. Damaged chunks are skipped with a warning. Fails if none is readable, or if a visit
 * fails. */
bool reader_read(Stream *stream, ChunkVisitor visitor, Error *error);
