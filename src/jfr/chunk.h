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

#include "base/quantity.h"
#include "base/warnings.h"
#include "jfr/types.h"

enum { LONGEST_FILE_NAME = 4096 };

typedef struct Chunk {
    Text bytes;
    Buffer storage; /* of the bytes, unless they are mapped from the file */
    bool is_mapped;
    char file[LONGEST_FILE_NAME];
    uint64_t offset; /* in the file, after decompression */
    ChunkHeader header;
    struct Chunk *previous; /* where a key that is missing here is looked for; may be NULL */
    unsigned holders;       /* see chunk_hold */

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

/* A chunk is freed when all that hold it have released it. One thread does all of this. The first returns a
 * chunk that its caller holds, or NULL. The others pass over NULL. */
Chunk *chunk_new(const char *file, uint64_t offset);
Chunk *chunk_hold(const Chunk *chunk);
void chunk_release(Chunk *chunk);

typedef struct {
    const Type *type;
    Cursor body;
} EventRecord;

/* A cursor at the constant with this key. It has `failed` set if there is none. */
Cursor chunk_constant(const Chunk *chunk, const Type *type, uint64_t key);

static inline bool chunk_is_legacy(const Chunk *chunk) {
    return chunk->header.major == 0;
}

/* Reads a count, size or id. */
static inline uint64_t chunk_count(const Chunk *chunk, Cursor *in) {
    return chunk_is_legacy(chunk) ? cursor_fixed(in, 4) : cursor_varint(in);
}

static inline Cursor chunk_cursor_at(const Chunk *chunk, uint64_t offset) {
    Cursor cursor = cursor_over((const uint8_t *)chunk->bytes.data, chunk->bytes.size);
    cursor_bytes(&cursor, offset);
    return cursor;
}

/* On failure `records` stays at the bad one. */
static inline bool chunk_next_record(const Chunk *chunk, Cursor *records, uint64_t *id, Cursor *body) {
    Cursor in = *records;
    uint64_t size = chunk_count(chunk, &in);
    *id = chunk_count(chunk, &in);
    if (in.failed || size > cursor_left(records) || size < (uint64_t)(in.at - records->at)) {
        return false;
    }
    records->at += size;
    *body = (Cursor){in.at, records->at, false};
    return true;
}

/* Start with a copy of `chunk->records`, or with CHUNK_RECORDS_OF. Records of undeclared types are skipped. */
static inline bool chunk_next_event(const Chunk *chunk, Cursor *records, EventRecord *event) {
    for (uint64_t id; chunk_next_record(chunk, records, &id, &event->body);) {
        if (id > JFR_CHECKPOINT && (event->type = types_find(&chunk->types, id)) && event->type->is_event) {
            return true;
        }
    }
    return false;
}

/* The shortest run of records that has all the events of these types, which may be NULL. */
Cursor chunk_records_of_any(const Type *const *types, size_t count);
#define CHUNK_RECORDS_OF(...)                                                                                  \
    chunk_records_of_any((const Type *[]){__VA_ARGS__}, sizeof(const Type *[]){__VA_ARGS__} / sizeof(Type *))

/* Convert ticks to nanoseconds: a duration, and a timestamp to those since 1970. */
static inline int64_t chunk_span(const Chunk *chunk, int64_t ticks) {
    const double most = 0x1p61;
    if (chunk->header.ticks_per_second == SECOND) {
        return ticks;
    }
    double span = (double)ticks * chunk->nanoseconds_in_a_tick;
    return (int64_t)(span > most ? most : span < -most ? -most : span);
}

static inline uint64_t chunk_time(const Chunk *chunk, uint64_t ticks) {
    return chunk->header.start_time + (uint64_t)chunk_span(chunk, (int64_t)(ticks - chunk->header.start_ticks));
}
