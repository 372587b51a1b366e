/* The Writer's fields, for writer.c and writer_requests.c only. */
#pragma once

#include <pthread.h>

#include "agent/writer/emit_context.h"
#include "agent/writer/writer.h"

struct Writer {
    SampleBuffers buffers;
    WriterSetup setup;
    Spool *spool;
    pthread_t thread;

    atomic_bool stopping;
    _Atomic uint64_t flushes_asked, flushes_done, batches;
    WakeEvent flushed;
    atomic_bool dump_asked;
    pthread_mutex_t report_lock; /* for these three */
    WriterReport report;
    const RecordingConfig *pending_config; /* NULL once it is taken, or withdrawn */
    ChunkImport *pending_import;           /* the same */

    /* For the writer thread only. Times are in ticks. */
    RecordingConfig config;
    EmitContext context;
    Names names;
    CodeCapture code;
    Ledger ledger;
    CpuLoad load;
    Batch batch;
    LedgerPeriod totals; /* the sum of all batches */
    SpoolLevel backlog;
    TickOrigin origin;
    uint64_t import_origin; /* as of the last import, when the other writer began its next chunk */
    bool has_warned_of_step;
    uint64_t chunk_start, chunk_size, chunk_limit, batch_limit;
    uint64_t flush_due, chunk_due, file_due, tick_due;
};
