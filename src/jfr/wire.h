/* JFR's encodings, for writing. docs/format.md describes the format. */
#pragma once

#include "base/buffer.h"

enum {
    JFR_HEADER_SIZE = 68,
    JFR_METADATA = 0, /* the two record types that are not events */
    JFR_CHECKPOINT = 1,
    JFR_FLAG_VARINTS = 1,
};

/* How the JDK writes a time or an amount that does not apply. */
#define WIRE_NO_VALUE ((uint64_t)INT64_MIN)

typedef enum { STRING_NULL, STRING_EMPTY, STRING_POOLED, STRING_UTF8, STRING_UTF16, STRING_LATIN1 } StringTag;

typedef struct {
    uint16_t major, minor;
    uint64_t size;
    uint64_t checkpoint, metadata; /* from the chunk's start */
    uint64_t start_time, duration; /* nanoseconds; the start counts from 1970 */
    uint64_t start_ticks, ticks_per_second;
    uint8_t state, flags;
} ChunkHeader;

void wire_store_header(uint8_t bytes[JFR_HEADER_SIZE], const ChunkHeader *header);

/* False if the magic number is wrong. */
bool wire_load_header(const uint8_t bytes[JFR_HEADER_SIZE], ChunkHeader *header);

void wire_number(Buffer *out, uint64_t value);
void wire_float(Buffer *out, float value);

/* Converts to standard UTF-8, the one form that all readers take. */
void wire_string(Buffer *out, Text text);

/* As a string, in Base64: JDK 25's `jfr print` fails on any array in an event. */
void wire_bytes(Buffer *out, Text bytes);

/* A number stretched to `width` bytes, so that it can be replaced in place. */
void wire_store_padded(uint8_t *bytes, uint64_t value, size_t width);

/* A record's body goes between these two. */
size_t wire_begin_record(Buffer *out, uint64_t type);
void wire_end_record(Buffer *out, size_t start);

/* A whole record whose fields are all numbers or keys. */
void wire_event(Buffer *out, uint64_t type, size_t count, const uint64_t *fields);

/* Our checkpoints have a header of fixed width, because the link to the previous one is filled in last. */
enum { CHECKPOINT_TICKS = 5, CHECKPOINT_LINK = 15, CHECKPOINT_HEADER_SIZE = 25, LONGEST_NUMBER = 9 };
size_t wire_begin_checkpoint(Buffer *out, uint64_t ticks);
void wire_end_checkpoint(Buffer *out, size_t start);
