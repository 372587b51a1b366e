#include "jfr/reader.h"

#include <inttypes.h>

#include "base/min_max.h"

enum { SMALLEST_MAPPED = 64 * KILOBYTE };

static const char magic[4] = "FLR";

bool reader_recognizes_start(Text start) {
    return start.size >= sizeof magic && memcmp(start.data, magic, sizeof magic) == 0;
}

bool reader_recognizes(Stream *stream) {
    return reader_recognizes_start(stream_peek(stream, sizeof magic));
}

static void take_bytes(Stream *stream, uint64_t size, Chunk *chunk) {
    stream_take(stream, size, &chunk->storage);
    chunk->bytes = buffer_text(&chunk->storage);
}

/* A chunk of format 0.9 ends with its metadata record, whose size comes first. */
static bool take_legacy(Stream *stream, Chunk *chunk, Error *error) {
    ChunkHeader *header = &chunk->header;
    *header = (ChunkHeader){.minor = header->minor, .metadata = header->size};
    take_bytes(stream, header->metadata + 4, chunk);
    Cursor size = chunk_cursor_at(chunk, header->metadata);
    header->size = header->metadata + MAX(cursor_fixed(&size, 4), 4);
    return header->size <= LARGEST_CHUNK || fail(error, "its metadata is damaged");
}

/* Consumes nothing if the header is invalid. */
static bool take_chunk(Stream *stream, Chunk *chunk, Error *error) {
    ChunkHeader *header = &chunk->header;
    Text start = stream_peek(stream, JFR_HEADER_SIZE);
    if (!reader_recognizes(stream)) {
        return fail(error, "no chunk starts there");
    }
    if (start.size < JFR_HEADER_SIZE || !wire_load_header((const uint8_t *)start.data, header)) {
        return fail(error, "its header is cut off");
    }
    if (header->major > 2 || (header->major == 0 && header->minor != 9)) {
        return fail(error, "its format, %u.%u, is unknown", header->major, header->minor);
    }
    if (header->size < (header->major ? JFR_HEADER_SIZE : LEGACY_HEADER_SIZE) || header->size > LARGEST_CHUNK) {
        return fail(error, "its size, %" PRIu64 " bytes, is not between that of a header and 2 GB",
                    header->size);
    }
    if (header->major == 0 && !take_legacy(stream, chunk, error)) {
        return false;
    }
    chunk->is_mapped =
        header->major && header->size >= SMALLEST_MAPPED && stream_map(stream, header->size, &chunk->bytes);
    if (!chunk->is_mapped) {
        take_bytes(stream, header->size - chunk->bytes.size, chunk);
    }
    return true;
}

static void skip_to_next_chunk(Stream *stream) {
    for (Text ahead; (ahead = stream_peek(stream, sizeof magic)).size > 0;) {
        const char *found = memmem(ahead.data, ahead.size, magic, sizeof magic);
        size_t kept = ahead.size < sizeof magic ? 0 : sizeof magic - 1;
        stream_skip(stream, found ? (size_t)(found - ahead.data) : ahead.size - kept);
        if (found) {
            return;
        }
    }
}

/* On failure the stream is left at the next place where a chunk may start. */
static bool read_chunk(Stream *stream, Chunk *chunk, Warnings *warnings, Error *error) {
    bool opened = take_chunk(stream, chunk, error) && chunk_open(chunk, warnings, error);
    bool cut_off = chunk->bytes.size && chunk->bytes.size < chunk->header.size;
    if (!opened) {
        stream_skip(stream, stream->offset == chunk->offset);
        skip_to_next_chunk(stream);
        error_set(error, "%s: the %" PRIu64 " bytes at offset %" PRIu64 " can't be read as a chunk: %s%s",
                  stream->name, stream->offset - chunk->offset, chunk->offset,
                  cut_off ? "it is cut off, and " : "", error->text);
    } else if (cut_off) {
        warn(warnings, "%s is cut off at offset %" PRIu64 "; the rest of its last chunk is missing",
             stream->name, stream->offset);
    }
    return opened;
}

bool reader_read(Stream *stream, ChunkVisitor visitor, Error *error) {
    enum { MOST_BAD_CHUNKS = 1000 };
    Chunk *previous = NULL;
    size_t bad = 0;
    bool visited = true;
    Error first_damage = {""};
    while (visited && bad < MOST_BAD_CHUNKS && stream_peek(stream, 1).size > 0) {
        Chunk *chunk = chunk_new(stream->name, stream->offset);
        if (!chunk) {
            visited = fail(error, "out of memory");
        } else if (read_chunk(stream, chunk, visitor.warnings, error)) {
            chunk->previous = previous;
            visited = visitor.visit(visitor.state, chunk, error);
            chunk_release(previous);
            previous = chunk;
        } else {
            first_damage = bad++ ? first_damage : *error;
            warn(visitor.warnings, "%s", error->text);
            chunk_release(chunk);
        }
    }
    bool has_good = previous != NULL;
    chunk_release(previous);
    return visited && (has_good || fail(error, "%s", first_damage.text));
}
