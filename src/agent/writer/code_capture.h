/* Keeps what an audit needs: where each sample in compiled code was, and for hot compiled methods their machine
 * code, debug records and bytecode. Each chunk gets its own, within a budget. For the writer alone. */
#pragma once

#include "agent/writer/nmethod_copier.h"

/* Set the first three and zero the rest. */
typedef struct {
    NmethodCopier copier;
    size_t budget; /* of the file, in each chunk */
    bool recompiles;

    Table sample_counts; /* compile id -> samples in this chunk */
    size_t written;
    uint64_t debt_ends_at; /* a clock_now time, by which the listings so far will have had their rest */
} CodeCapture;

/* Call once for each sample that has a position, and then write it before each of the sample's events. */
void code_capture_count(CodeCapture *code, CodePosition position, uint32_t weight);
void code_capture_write_position(CodePosition position, bool auditable, uint64_t ticks, Buffer *out);

/* Moves the new listings to the front of a flush, where a dump that leaves out the flush's samples still takes
 * them. */
void code_capture_flush(CodeCapture *code, Buffer *records);

/* Frees all, and so begins a chunk. */
void code_capture_forget(CodeCapture *code);
