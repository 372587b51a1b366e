/* Checkpoints are found by walking the records, not by their chain, so a broken or circular chain does no harm.
 */
#include "jfr/chunk.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/stream.h"
#include "jfr/value.h"

static uint64_t file_offset(const Chunk *chunk, const uint8_t *at) {
    return chunk->offset + (uint64_t)(at - (const uint8_t *)chunk->bytes.data);
}

static bool read_metadata(Chunk *chunk, Error *error) {
    Cursor at = chunk_cursor_at(chunk, chunk->header.metadata);
    uint64_t id = 0;
    if (!chunk->header.metadata || !chunk_next_record(chunk, &at, &id, &chunk->metadata) ||
        id != JFR_METADATA) {
        return fail(error, "its metadata is missing");
    }
    return chunk_is_legacy(chunk) ? types_read_legacy(&chunk->types, chunk->metadata, &chunk->header, error)
                                  : types_read(&chunk->types, chunk->metadata, error);
}

static void index_pool(Chunk *chunk, Cursor *in) {
    uint64_t id = chunk_count(chunk, in);
    Type *type = types_find(&chunk->types, chunk_is_legacy(chunk) ? LEGACY_POOL(id) : id);
    uint64_t left = chunk_count(chunk, in);
    if (!type) {
        cursor_bytes(in, left ? UINT64_MAX : 0);
        return;
    }
    const Member key_member = {.encoding = type->key_encoding},
                 value = {.encoding = type->encoding, .type = type};
    for (; left > 0 && !in->failed; left--) {
        uint64_t key = member_read(chunk, in, &key_member, 0);
        const uint8_t *start = in->at;
        value_read(chunk, in, &value, 0);
        if (!in->failed) {
            constant_index_add(&type->constants, key, (uint32_t)(start - (const uint8_t *)chunk->bytes.data),
                               (uint32_t)(in->at - start));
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
        if (!*in.at && memcmp(in.at, zeros, sizeof zeros) == 0) {
            return true;
        }
    }
    return false;
}

static void index_records(Chunk *chunk, Warnings *warnings) {
    chunk->records = chunk_cursor_at(chunk, chunk_is_legacy(chunk) ? LEGACY_HEADER_SIZE : JFR_HEADER_SIZE);
    Cursor rest = chunk->records, body;
    const uint8_t *start = rest.at;
    for (uint64_t id; chunk_next_record(chunk, &rest, &id, &body); start = rest.at) {
        Type *type = id > JFR_CHECKPOINT ? types_find(&chunk->types, id) : NULL;
        if (type && type->is_event) {
            type->events_start = type->events++ ? type->events_start : start;
            type->events_end = rest.at;
        } else if (id == JFR_CHECKPOINT && (!index_checkpoint(chunk, body) || has_lost_sector(body))) {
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
    for (size_t i = 0; i < types_count(&chunk->types); i++) {
        chunk->types.failed |= !constant_index_finish(&types_at(&chunk->types, i)->constants);
    }
    return !chunk->types.failed || fail(error, "out of memory");
}

Chunk *chunk_new(const char *file, uint64_t offset) {
    Chunk *chunk = memory_allocate(sizeof *chunk);
    if (chunk) {
        snprintf(chunk->file, sizeof chunk->file, "%s", file);
        chunk->offset = offset;
    }
    return chunk_hold(chunk);
}

Chunk *chunk_hold(const Chunk *chunk) {
    Chunk *held = (Chunk *)chunk;
    if (held) {
        held->holders++;
    }
    return held;
}

void chunk_release(Chunk *chunk) {
    if (!chunk || --chunk->holders) {
        return;
    }
    if (chunk->is_mapped) {
        stream_unmap(chunk->bytes);
    }
    buffer_free(&chunk->storage);
    types_free(&chunk->types);
    memory_free(chunk, sizeof *chunk);
}

Cursor chunk_records_of_any(const Type *const *types, size_t count) {
    Cursor records = {0};
    for (const Type *const *type = types; type < types + count; type++) {
        if (*type && (*type)->events) {
            records.at = !records.at || (*type)->events_start < records.at ? (*type)->events_start : records.at;
            records.end = !records.end || (*type)->events_end > records.end ? (*type)->events_end : records.end;
        }
    }
    return records;
}

static Cursor own_constant(const Chunk *chunk, const Type *type, uint64_t key) {
    uint32_t number = type ? constant_index_find(&type->constants, key) : 0;
    return chunk_cursor_at(chunk, number ? constant_index_offset(&type->constants, number) : UINT64_MAX);
}

Cursor chunk_constant(const Chunk *chunk, const Type *type, uint64_t key) {
    Cursor own = own_constant(chunk, type, key);
    const Type *earlier =
        own.failed && type && key && chunk->previous ? types_find(&chunk->previous->types, type->id) : NULL;
    return earlier && earlier->shape == type->shape ? own_constant(chunk->previous, earlier, key) : own;
}
