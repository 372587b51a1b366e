#include "jfr/provenance.h"

#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/min_max.h"
#include "jfr/cursor.h"
#include "jfr/schema.h"
#include "jfr/text.h"
#include "jfr/wire.h"
#include "os/file.h"

enum { LARGEST_METADATA = 1024 * 1024, MOST_CHUNKS = 1024, MOST_RECORDS = 4096, RECORD_START = 1024 };

uint64_t provenance_converted_id(const void *metadata, size_t size) {
    return hash_bytes(metadata, size) >> 8;
}

static Cursor record_start(int fd, uint64_t offset, uint8_t bytes[RECORD_START]) {
    ssize_t count = pread(fd, bytes, RECORD_START, (off_t)offset);
    return cursor_over(bytes, (size_t)MAX(count, 0));
}

static Author author_of_chunk(int fd, uint64_t chunk, const ChunkHeader *header) {
    static const char our_type[] = "jplumb.Ledger";
    uint8_t bytes[RECORD_START];
    Cursor in = record_start(fd, chunk + header->metadata, bytes);
    uint64_t size = cursor_varint(&in);
    Buffer metadata = {0};
    Author author = AUTHOR_OTHER;
    if (size <= LARGEST_METADATA && buffer_extend(&metadata, size) &&
        file_read_at(fd, metadata.data, size, chunk + header->metadata)) {
        in = cursor_over(metadata.data, size);
        uint64_t id = 0;
        for (int size_type_start_duration_and_id = 0; size_type_start_duration_and_id < 5;
             size_type_start_duration_and_id++) {
            id = cursor_varint(&in);
        }
        bool is_rewritten = header->metadata == JFR_HEADER_SIZE;
        author = is_rewritten && id == provenance_converted_id(in.at, cursor_left(&in)) ? AUTHOR_CONVERT
                 : memmem(metadata.data, size, our_type, strlen(our_type))              ? AUTHOR_AGENT
                                                                                        : AUTHOR_OTHER;
    }
    buffer_free(&metadata);
    return author;
}

static void find_jvm(int fd, uint64_t chunk, const ChunkHeader *header, Provenance *found) {
    enum { TEXTS_BEFORE_THE_MAIN_CLASS = 4 };
    uint8_t bytes[RECORD_START];
    uint64_t at = JFR_HEADER_SIZE;
    for (size_t i = 0; i < MOST_RECORDS && at < header->size; i++) {
        Cursor in = record_start(fd, chunk + at, bytes);
        uint64_t size = cursor_varint(&in);
        if (cursor_varint(&in) == TYPE_JVM_INFORMATION) {
            cursor_varint(&in);
            for (int text = 0; text < TEXTS_BEFORE_THE_MAIN_CLASS; text++) {
                text_decode(&in, ENCODING_STRING, NULL);
            }
            Buffer name = {0};
            text_decode(&in, ENCODING_STRING, &name);
            snprintf(found->main_class, sizeof found->main_class, "%.*s", (int)name.size,
                     buffer_text(&name).data);
            buffer_free(&name);
            uint64_t start_time = cursor_varint(&in), pid = cursor_varint(&in);
            found->jvm = in.failed ? (JvmIdentity){0} : (JvmIdentity){(pid_t)pid, start_time};
            return;
        }
        at = in.failed || !size || size > header->size ? header->size : at + size;
    }
}

/* Chunks that the agent wrote in place begin like fillers (chunk_file.h), and those of a dump do not. The first
 * chunks of such a file may be blank or hold the JDK's events, so the search goes on past them. */
static bool began_as_filler(int fd, uint64_t chunk) {
    uint8_t record[2];
    return file_read_at(fd, record, sizeof record, chunk + JFR_HEADER_SIZE) && record[0] == sizeof record &&
           record[1] == JFR_METADATA;
}

Provenance provenance_of(int fd) {
    Provenance found = {AUTHOR_NONE, .jvm = {0}};
    uint8_t bytes[JFR_HEADER_SIZE];
    ChunkHeader header;
    for (uint64_t chunk = 0, count = 0; count < MOST_CHUNKS && file_read_at(fd, bytes, sizeof bytes, chunk) &&
                                        wire_load_header(bytes, &header);
         chunk += header.size, count++) {
        found.author = author_of_chunk(fd, chunk, &header);
        if (found.author == AUTHOR_AGENT) {
            find_jvm(fd, chunk, &header, &found);
            found.is_dump = !began_as_filler(fd, chunk);
            found.start_time = header.start_time;
        }
        if (found.author != AUTHOR_OTHER || !began_as_filler(fd, chunk)) {
            break;
        }
    }
    return found;
}
