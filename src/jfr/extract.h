/* Copies the recent part of one of our own files, while it is still being written. */
#pragma once

#include <stdio.h>

#include "jfr/chunk_file.h"

/* Both are in ticks. */
typedef struct {
    uint64_t since;
    uint64_t census; /* the one that counts as the last; see survivor.h */
} Excerpt;

/* Appends to `out` the flushes that ended at or after `since`, as whole chunks without pads.
 * `file` is a snapshot: only `fd`, `first`, `chunk` and `pad` are used, and nothing past `pad` is read.
 * Older flushes of those chunks leave their constants and settings. On failure errno says why. */
bool extract_since(const ChunkFile *file, Excerpt excerpt, FILE *out);
