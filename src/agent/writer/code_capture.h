/* Keeps what an audit needs: where each sample in compiled code was, and for hot nmethods their machine code,
 * PcDescs and bytecode. Each chunk gets its own copies, within a budget. For the writer thread only. */
#pragma once

#include "agent/writer/nmethod_copier.h"

/* The caller fills in the first three fields; the others start as zero. */
typedef struct {
    NmethodCopier copier;
    size_t budget; /* bytes in each chunk */
    bool recompiles;

    Table sample_counts; /* compile id -> samples in this chunk */
    size_t written;
    uint64_t debt_ends_at; /* the clock_now time at which the pauses owed for slow copies are over */
} CodeCapture;

/* Call once for each sample that has a position, and then write it before each of the sample's events. */
void code_capture_count(CodeCapture *code, CodePosition position, uint32_t weight);
void code_capture_write_position(CodePosition position, bool auditable, uint64_t ticks, Buffer *out);

/* Moves the new copies to the front of a flush. A dump that leaves out the flush's samples still takes them
 * from there. */
void code_capture_flush(CodeCapture *code, Buffer *records);

/* Frees everything, as is needed when a chunk begins. */
void code_capture_forget(CodeCapture *code);
