/* The writer thread owns every table. It drains the rings, names the frames, and once a second hands a batch to
 * the spool. A dump or a rotation is only a place where one batch ends and the next begins, so no sampler
 * notices. It makes no JNI or JVMTI call and does no file output, so neither safepoints nor the disk can stall
 * it. */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/sources/jfrsync/jdk_import.h"
#include "agent/sources/live/live_table.h"
#include "agent/writer/process_events.h"

/* What a recording keeps from a stop to a resume. */
typedef struct {
    Store *store;
    uint64_t origin; /* the clock_now time of tick 0 */
    PoolKeys keys;
    uint64_t snapshot; /* the ticks of the last one that is known to be in the file */
} ResumeState;

typedef struct {
    SampleLedger ledger;
    KindLedgers kind_ledgers;
    uint64_t snapshot;
    uint64_t methods_read;
    Error trouble; /* why some of it is not in the file; else empty */
} WriterReport;

typedef struct Writer Writer;

/* Sets up the inbox. `bytes_beside` is what samplers keep for each thread. The arguments must outlive the
 * writer. */
Writer *writer_create(const Options *options, const JvmFacts *jvm, ResumeState *resume, size_t bytes_beside,
                      Error *error);

SampleBuffers *writer_buffers(Writer *writer);

typedef struct {
    KindSet kinds;
    const char *engine; /* of CPU samples */
    LiveTable *table;   /* for `live` */
} RecordingConfig;

/* Writes the first flush on the calling thread, so that a file that can't be written is refused now. */
bool writer_start(Writer *writer, const RecordingConfig *config, Error *error);

/* The next three give up once nothing has moved for as long as their `timeout`. */

/* Takes on more kinds, in a new chunk. Start their samplers afterwards. One caller at a time, as for a flush.
 */
bool writer_reassign(Writer *writer, const RecordingConfig *config, uint64_t timeout, Error *error);

/* Ends the chunk, and has the guest copied after it. Takes the guest over. One caller at a time. */
bool writer_take_guest(Writer *writer, JdkImport *guest, uint64_t timeout, Error *error);

/* Gets the samples taken so far into the file, and reports on them. For a dump, those include the sleepers' and
 * a census of live objects. One caller at a time. */
void writer_flush(Writer *writer, bool for_dump, uint64_t timeout, WriterReport *report);

/* Call once samplers have stopped. Writes the rest and ends the file. If the disk does not answer, the store is
 * left to it, and the continuity's becomes NULL. */
void writer_stop(Writer *writer, WriterReport *report);

void writer_free(Writer *writer);
