/* JFR as an output: joins chunks from any writers into one recording that every reader gets right, and can cut
 * it by time.
 *
 * `cat` is not enough: JDK 17 and later keep the first meaning of a key and the first chunk's clock, and fail
 * on an empty pool. So every event is decoded and written again, with keys that are unique in the file, ticks
 * that are nanoseconds since one origin, and just the constants that are needed. What is damaged is left out.
 * The stacks of our own samples are written as profile/attribution.h corrects them. */
#pragma once

#include "base/sink.h"
#include "profile/attribution.h"

/* The caller sets the fields before `last_key`; the others start as zero. Times are nanoseconds since 1970. */
typedef struct {
    Sink *out;
    uint64_t origin;
    uint64_t from, to;
    const Auditor *auditor; /* these two are for attributor_open */
    bool raw;
    /* If set, this chooses the events in place of `from` and `to`. It is called for each in turn. */
    bool (*filter)(void *filter_state, const Chunk *chunk, EventRecord event);
    void *filter_state;
    const unsigned *copies; /* if set, how many times to write the event that `filter` has just chosen */
    bool drops_positions;   /* use jplumb.CodePosition events, but do not write them */
    bool is_only_copy;      /* the inputs will be deleted, so protect the output as an original */

    uint64_t last_key;
    Table start_times; /* of the chunks written so far */
} Rewriter;

/* Appends a chunk's metadata, events and one checkpoint. The header's offsets are those in `out`. */
bool rewriter_write_records(Rewriter *rewriter, const Chunk *chunk, ChunkHeader *header, Buffer *out,
                            Error *error);

/* A ChunkVisitor's function. */
bool rewriter_add_chunk(void *rewriter, const Chunk *chunk, Error *error);
void rewriter_free(Rewriter *rewriter);
