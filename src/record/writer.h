/* The writer thread owns every table. It drains the rings, names the frames, and once a second hands a batch to
 * the spool. A dump or a rotation is only a place where one batch ends and the next begins, so no sampler
 * notices. It makes no JNI or JVMTI call and does no file output, so neither safepoints nor the disk can stall
 * it. */
#pragma once

#include "record/context.h"
#include "record/inbox.h"
#include "record/store.h"

/* What a recording keeps from a stop to a resume. */
typedef struct {
    Store *store;
    uint64_t origin; /* the clock_now time of tick 0 */
    PoolKeys keys;
} Continuity;

typedef struct {
    Tally tally;
    uint64_t methods_read;
    Error trouble; /* why some of it is not in the file; else empty */
} WriterReport;

typedef struct Writer Writer;

/* Sets up the inbox. `bytes_beside` is what samplers keep for each thread. The arguments must outlive the
 * writer. */
Writer *writer_create(const Options *options, const JvmFacts *jvm, Continuity *continuity, size_t bytes_beside,
                      Error *error);

Inbox *writer_inbox(Writer *writer);

/* Writes the first flush on the calling thread, so that a file that can't be written is refused now. */
bool writer_start(Writer *writer, const char *engine, Error *error);

/* Gets all samples taken so far into the file, and reports on them. One caller at a time. */
void writer_flush(Writer *writer, uint64_t deadline, WriterReport *report);

/* Call once samplers have stopped. Writes the rest and ends the file. If the disk does not answer, the store is
 * left to it, and the continuity's becomes NULL. */
void writer_stop(Writer *writer, WriterReport *report);

void writer_free(Writer *writer);
