/* Which JVM a chunk comes from, and which times its requests may carry.
 *
 * Pyroscope keeps one of all the profiles that have equal labels and an equal time. So each JVM has a label of
 * its own, and its files have periods that do not overlap. */
#pragma once

#include "jfr/chunk.h"

#define JVM_LABEL "jplumb_jvm"

/* Zero it before the first chunk of a file. */
typedef struct {
    uint64_t jvm, pid; /* `jvm` is a hash; `pid` is 0 if unknown */
    char label[40];
    uint64_t start, end; /* milliseconds since 1970 */
    bool is_ours;
} ChunkOrigin;

static inline bool chunk_is_ours(const Chunk *chunk) {
    return types_named(&chunk->types, "jplumb.Ledger") != NULL;
}

void origin_read(ChunkOrigin *origin, const Chunk *chunk);
