/* One chunk of anyone's recording, in memory: its types, its constants and its events.
 * Nothing in it is trusted. The work of any call is bounded by the chunk's size. */
#pragma once

#include "base/warnings.h"
#include "jfr/types.h"

typedef struct Chunk {
    Buffer bytes;
    const char *file;
    uint64_t offset; /* in the file, once unpacked */
    ChunkHeader header;
    const struct Chunk *previous; /* where a key that is missing here is looked for; may be NULL */

    /* Set by chunk_open. */
    Types types;
    const Type *string_type;
    Cursor records;  /* those that are whole */
    Cursor metadata; /* the body of the record in force */
    double nanoseconds_in_a_tick;
} Chunk;

enum { LEGACY_HEADER_SIZE = 16 };
#define LARGEST_CHUNK (UINT64_C(2) << 30)

/* Reads the metadata and finds the constants. Damage that leaves a good part is a warning. */
bool chunk_open(Chunk *chunk, Warnings *warnings, Error *error);
void chunk_free(Chunk *chunk);

typedef struct {
    const Type *type;
    Cursor body;
} EventRecord;

/* Start with a copy of `chunk->records`. Records of undeclared types are passed over. */
bool chunk_next_event(const Chunk *chunk, Cursor *records, EventRecord *event);

/* At the value that a key stands for; failed if there is none. */
Cursor chunk_constant(const Chunk *chunk, const Type *type, uint64_t key);

/* Ticks as nanoseconds: since 1970, and as a length of time. */
uint64_t chunk_time(const Chunk *chunk, uint64_t ticks);
int64_t chunk_span(const Chunk *chunk, int64_t ticks);

static inline bool chunk_is_legacy(const Chunk *chunk) {
    return chunk->header.major == 0;
}

/* A count, size or id. */
static inline uint64_t chunk_count(const Chunk *chunk, Cursor *in) {
    return chunk_is_legacy(chunk) ? cursor_fixed(in, 4) : cursor_varint(in);
}
