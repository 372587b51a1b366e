/* Copies the recent part of one of our own files, while it is still being written. */
#pragma once

#include <stdio.h>

#include "jfr/chunk_file.h"

/* Appends to `out` the flushes that ended at or after `since`, in ticks, as whole chunks without pads.
 * `file` is a snapshot: only `fd`, `chunk` and `pad` are used, and nothing past `pad` is read.
 * Older flushes of those chunks leave their constants and settings. On failure errno says why. */
bool extract_since(const ChunkFile *file, uint64_t since, FILE *out);
