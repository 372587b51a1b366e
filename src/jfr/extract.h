/* Copies the recent part of one of our own files, while it is still being written. */
#pragma once

#include <stdio.h>

#include "jfr/chunk_file.h"

/* Both are in ticks. */
typedef struct {
    uint64_t since;
    uint64_t census; /* the snapshot of the live heap to write as the last; see live_object.h */
} Excerpt;

/* Appends to `out` the flushes that ended at or after `since`, as whole chunks without pads. `file` is a
 * snapshot: only `fd`, `first`, `chunk` and `pad` are used, and nothing past `pad` is read. Of older flushes in
 * those chunks, only the constants and settings are copied. On failure errno says why. */
bool extract_since(const ChunkFile *file, Excerpt excerpt, FILE *out);
