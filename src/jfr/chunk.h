/* The JFR format. docs/format.md describes it. A file is a sequence of chunks, and a chunk holds metadata that
 * declares its types, constant pools, and events that refer to the constants by key.
 *
 * To read: reader.h cuts a stream into Chunks (this file). metadata.c, or legacy.c for format 0.9, fills in the
 * table of types (types.h). row.h decodes an event or a constant, using value.h, text.h and cursor.h. Any
 * writer's files are read, and nothing in them is trusted: the work of any call is bounded by the chunk's size.
 * datum.h decodes any value for showing it, and provenance.h says who wrote a file.
 *
 * To write: schema.h declares our types, wire.h encodes values, and pools.h gives keys to stacks, methods and
 * threads. chunk_file.h appends to a file that is valid after every write, and extract.h copies the recent part
 * of such a file. live_object.h and code_position.h describe two of our events. */
#pragma once

#include "base/warnings.h"
#include "jfr/types.h"

typedef struct Chunk {
    Buffer bytes;
    const char *file;
    uint64_t offset; /* in the file, after decompression */
    ChunkHeader header;
    const struct Chunk *previous; /* where a key that is missing here is looked for; may be NULL */

    /* Set by chunk_open. */
    Types types;
    const Type *string_type;
    Cursor records;  /* up to the first damaged one */
    Cursor metadata; /* the body of the record that the header points to */
    double nanoseconds_in_a_tick;
} Chunk;

enum { LEGACY_HEADER_SIZE = 16 };
#define LARGEST_CHUNK (UINT64_C(2) << 30)

/* Reads the metadata and indexes the constants. If some of the chunk is still usable, damage is only a
 * warning. */
bool chunk_open(Chunk *chunk, Warnings *warnings, Error *error);
void chunk_free(Chunk *chunk);

typedef struct {
    const Type *type;
    Cursor body;
} EventRecord;

/* Start with a copy of `chunk->records`. Records of undeclared types are skipped. */
bool chunk_next_event(const Chunk *chunk, Cursor *records, EventRecord *event);

/* A cursor at the constant with this key. It has `failed` set if there is none. */
Cursor chunk_constant(const Chunk *chunk, const Type *type, uint64_t key);

/* Convert ticks to nanoseconds: a timestamp to those since 1970, and a duration. */
uint64_t chunk_time(const Chunk *chunk, uint64_t ticks);
int64_t chunk_span(const Chunk *chunk, int64_t ticks);

static inline bool chunk_is_legacy(const Chunk *chunk) {
    return chunk->header.major == 0;
}

/* Reads a count, size or id. */
static inline uint64_t chunk_count(const Chunk *chunk, Cursor *in) {
    return chunk_is_legacy(chunk) ? cursor_fixed(in, 4) : cursor_varint(in);
}
