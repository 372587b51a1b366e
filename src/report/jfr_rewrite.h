/* Joins chunks from any writers into one recording that every reader gets right, and can cut it by time.
 *
 * `cat` is not enough: JDK 17 and later keep the first meaning of a key and the first chunk's clock, and fail
 * on an empty pool. So every event is decoded and written again, with keys that are unique in the file, ticks
 * that are nanoseconds since one origin, and just the constants that are needed. What is damaged is left out.
 * The stacks of our own samples are written as jfr/blame.h has them.
 */
#pragma once

#include "base/sink.h"
#include "profile/attribution.h"

/* Set what comes before `last_key`, and zero the rest. Times are nanoseconds since 1970. */
typedef struct {
    Sink *out;
    uint64_t origin;
    uint64_t from, to;
    const Auditor *auditor; /* these two are as in Attributor */
    bool raw;
    /* If set, this chooses the events, and not their time. It is asked about each in turn. */
    bool (*filter)(void *filter_state, const Chunk *chunk, EventRecord event);
    void *filter_state;
    const unsigned *copies; /* if set, how often to write the event that `keeps` has just chosen */
    bool drops_positions;   /* they correct the stacks, and are then left out */
    bool is_only_copy;      /* its inputs will be gone, so it must count as a recording, and not as converted */

    uint64_t last_key;
    Table start_times; /* that have been used */
} Rewriter;

/* Appends a chunk's metadata, events and one checkpoint. The header's offsets are those in `out`. */
bool rewriter_write_records(Rewriter *rewriter, const Chunk *chunk, ChunkHeader *header, Buffer *out,
                            Error *error);

/* A ChunkVisitor's function. */
bool rewriter_add_chunk(void *rewriter, const Chunk *chunk, Error *error);
void rewriter_free(Rewriter *rewriter);
