/* Checkpoints are found by walking the records, not by their chain, so a broken or circular chain does no harm.
 */
#include "jfr/chunk.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "jfr/value.h"

/* On failure `records` stays at the bad one. */
static inline bool next_record(const Chunk *chunk, Cursor *records, uint64_t *id, Cursor *body) {
    *body = *records;
    uint64_t size = chunk_count(chunk, body);
    *id = chunk_count(chunk, body);
    if (body->failed || size > cursor_left(records) || size < (uint64_t)(body->at - records->at)) {
        return false;
    }
    body->end = records->at += size;
    return true;
}

static Cursor cursor_at(const Chunk *chunk, uint64_t offset) {
    Cursor cursor = cursor_over(chunk->bytes.data, chunk->bytes.size);
    cursor_bytes(&cursor, offset);
    return cursor;
}

static uint64_t file_offset(const Chunk *chunk, const uint8_t *at) {
    return chunk->offset + (uint64_t)(at - chunk->bytes.data);
}

static bool read_metadata(Chunk *chunk, Error *error) {
    Cursor at = cursor_at(chunk, chunk->header.metadata);
    uint64_t id = 0;
    if (!chunk->header.metadata || !next_record(chunk, &at, &id, &chunk->metadata) || id != JFR_METADATA) {
        return fail(error, "its metadata is missing");
    }
    return chunk_is_legacy(chunk) ? types_read_legacy(&chunk->types, chunk->metadata, &chunk->header, error)
                                  : types_read(&chunk->types, chunk->metadata, error);
}

/* If a key is defined twice, the first value wins, as in the JDK's reader. */
static void index_pool(Chunk *chunk, Cursor *in) {
    uint64_t id = chunk_count(chunk, in);
    Type *type = types_find(&chunk->types, chunk_is_legacy(chunk) ? LEGACY_POOL(id) : id);
    for (uint64_t left = chunk_count(chunk, in); left > 0 && !in->failed; left--) {
        if (!type) {
            cursor_fail(in);
            return;
        }
        uint64_t key = value_read(chunk, in, &(Member){.encoding = type->key_encoding}, 0);
        uint64_t offset = (uint64_t)(in->at - chunk->bytes.data);
        value_read(chunk, in, &(Member){.encoding = type->encoding, .type = type}, 0);
        if (!in->failed && !table_get(&type->constants, key) && !table_put(&type->constants, key, offset)) {
            chunk->types.failed = true;
        }
    }
}

static bool index_checkpoint(Chunk *chunk, Cursor in) {
    uint64_t pools = UINT64_MAX; /* format 0.9 has them up to the record's end */
    if (chunk_is_legacy(chunk)) {
        cursor_bytes(&in, 16);
    } else {
        for (int start_duration_and_link = 0; start_duration_and_link < 3; start_duration_and_link++) {
            cursor_varint(&in);
        }
        cursor_bytes(&in, 1);
        pools = cursor_varint(&in);
    }
    for (; pools > 0 && cursor_left(&in) > 0; pools--) {
        index_pool(chunk, &in);
    }
    return !in.failed;
}

/* After a power cut, a file can have zeros where a write was lost. They would parse as empty constants. */
static bool has_lost_sector(Cursor in) {
    static const uint8_t zeros[256];
    for (; cursor_left(&in) >= sizeof zeros; in.at += sizeof zeros) {
        if (memcmp(in.at, zeros, sizeof zeros) == 0) {
            return true;
        }
    }
    return false;
}

static void index_records(Chunk *chunk, Warnings *warnings) {
    chunk->records = cursor_at(chunk, chunk_is_legacy(chunk) ? LEGACY_HEADER_SIZE : JFR_HEADER_SIZE);
    Cursor rest = chunk->records, body;
    const uint8_t *start = rest.at;
    for (uint64_t id; next_record(chunk, &rest, &id, &body); start = rest.at) {
        if (id == JFR_CHECKPOINT && (!index_checkpoint(chunk, body) || has_lost_sector(body))) {
            warn(warnings,
                 "%s: the constants at offset %" PRIu64 " are damaged; some stacks or names are missing",
                 chunk->file, file_offset(chunk, start));
        }
    }
    bool cut_off = chunk->bytes.size < chunk->header.size;
    if (cursor_left(&rest) > 0 && !cut_off) {
        warn(warnings,
             "%s: the record at offset %" PRIu64 " is damaged; the last %zu bytes of its chunk are left out",
             chunk->file, file_offset(chunk, rest.at), cursor_left(&rest));
    }
    chunk->records.end = rest.at;
}

bool chunk_open(Chunk *chunk, Warnings *warnings, Error *error) {
    const ChunkHeader *header = &chunk->header;
    if (!read_metadata(chunk, error)) {
        return false;
    }
    if (!header->ticks_per_second || header->start_time > INT64_MAX / 2) {
        return fail(error, "its clock is damaged");
    }
    if (header->duration > INT64_MAX / 4) {
        chunk->header.duration = 0; /* unknown, as in a chunk that was never finished */
    }
    chunk->nanoseconds_in_a_tick = (double)SECOND / (double)header->ticks_per_second;
    chunk->string_type = types_named(&chunk->types, "java.lang.String");
    index_records(chunk, warnings);
    return !chunk->types.failed || fail(error, "out of memory");
}

void chunk_free(Chunk *chunk) {
    buffer_free(&chunk->bytes);
    types_free(&chunk->types);
    *chunk = (Chunk){0};
}

bool chunk_next_event(const Chunk *chunk, Cursor *records, EventRecord *event) {
    for (uint64_t id; next_record(chunk, records, &id, &event->body);) {
        if (id > JFR_CHECKPOINT && (event->type = types_find(&chunk->types, id)) && event->type->is_event) {
            return true;
        }
    }
    return false;
}

Cursor chunk_constant(const Chunk *chunk, const Type *type, uint64_t key) {
    uint64_t offset = type ? table_get(&type->constants, key) : 0;
    if (offset) {
        return cursor_at(chunk, offset);
    }
    const Type *earlier = type && key && chunk->previous ? types_find(&chunk->previous->types, type->id) : NULL;
    offset = earlier && earlier->shape == type->shape ? table_get(&earlier->constants, key) : 0;
    return offset ? cursor_at(chunk->previous, offset) : cursor_at(chunk, UINT64_MAX);
}

int64_t chunk_span(const Chunk *chunk, int64_t ticks) {
    const double most = 0x1p61;
    if (chunk->header.ticks_per_second == SECOND) {
        return ticks;
    }
    double span = (double)ticks * chunk->nanoseconds_in_a_tick;
    return (int64_t)(span > most ? most : span < -most ? -most : span);
}

uint64_t chunk_time(const Chunk *chunk, uint64_t ticks) {
    return chunk->header.start_time + (uint64_t)chunk_span(chunk, (int64_t)(ticks - chunk->header.start_ticks));
}
