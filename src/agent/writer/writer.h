/* The second stage of the pipeline: the writer thread, which turns Events into JFR.
 *
 * It drains the rings, and hands each Event to the Emitter of its kind (emitter.h), which writes it with the
 * help of emit_context.h. Frames and threads are named on the way (names.h, thread_keys.h), hot machine code is
 * kept for the audit (code_capture.h), and all that is recorded or lost is counted (ledger.h). The records
 * collect in a batch. Once a second a flush passes the batch to the spool (spool.h), whose own thread writes it
 * to the disk.
 *
 * The writer owns every table, so a dump or a rotation is only a place where one batch ends and the next
 * begins, and no sampler notices. It makes no JNI or JVMTI call and writes no file, so neither a safepoint nor
 * the recording's disk can stall it. It does read a library's symbols from its file, when it first needs
 * them. */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/writer/emitter.h"
#include "agent/writer/process_events.h"
#include "agent/writer/spool.h"
#include "agent/writer/time_of_day.h"
#include "options/kind_set.h"

/* What a recording keeps from a stop to a resume. */
typedef struct {
    Store *store;
    TickOrigin origin;
    PoolKeys keys;
    uint64_t snapshot; /* the ticks of the last snapshot that is known to be in the file */
} ResumeState;

typedef struct {
    SampleLedger ledger;
    KindLedgers kind_ledgers;
    uint64_t snapshot;
    uint64_t methods_read;
    Error write_error; /* why some of the recording is not in the file; else empty */
} WriterReport;

/* What is being recorded. It grows when kinds are added. */
typedef struct {
    KindSet kinds;
    const char *engine;     /* of CPU samples */
    bool polls;             /* whether CPU time is sampled between ticks too */
    bool has_kernel_frames; /* in CPU samples */
    uint32_t sources;       /* a bit for each of WriterSetup.emitters that is on */
} RecordingConfig;

/* All that it points to must outlive the writer. */
typedef struct {
    const Options *options;
    const JvmFacts *jvm;
    ResumeState *resume;
    const BoundEmitter *emitters;
    size_t emitter_count;
    size_t bytes_per_thread; /* that the sources keep for each slot of the thread table */
    void (*write_settings)(Buffer *out, uint64_t ticks, const Options *options, const RecordingConfig *config,
                           const JvmFacts *jvm);
} WriterSetup;

#define NO_MEMORY_FOR_SAMPLING "not enough memory; raise 'memlimit' or lower 'jstackdepth'"

typedef struct Writer Writer;

Writer *writer_create(const WriterSetup *setup, Error *error);

SampleBuffers *writer_buffers(Writer *writer);

/* Writes the first flush on the calling thread, so that a file that can't be written is refused now. */
bool writer_start(Writer *writer, const RecordingConfig *config, Error *error);

/* The next three take one caller at a time, and give up after `timeout` without progress. */

/* Adds kinds, in a new chunk. Start their sources afterwards. */
bool writer_reconfigure(Writer *writer, const RecordingConfig *config, uint64_t timeout, Error *error);

/* Ends the chunk, and has the import copied after it. Takes ownership of the import. */
bool writer_import(Writer *writer, ChunkImport *import, uint64_t timeout, Error *error);

/* Flushes the samples so far to the file, and reports on them. For a dump, that includes what the sources hold
 * back, such as the samples of sleeping threads. */
void writer_flush(Writer *writer, bool for_dump, uint64_t timeout, WriterReport *report);

/* Call once sampling has stopped. Writes the rest and ends the file. If the disk does not answer, the disk
 * thread keeps the store, and ResumeState.store becomes NULL. */
void writer_stop(Writer *writer, WriterReport *report);

void writer_free(Writer *writer);
