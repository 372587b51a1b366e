/* The queue between the writer and the disk, and the one thread that waits for the disk.
 *
 * A batch that can't be written stays at the front and is tried again, so a disk that is full or stalled for a
 * while loses nothing. Only when the queue is full too does the writer drop samples, and count them as lost. */
#pragma once

#include "agent/store/store.h"
#include "agent/writer/ledger.h"

/* Chunks from another JFR writer, such as the JDK's, to be copied in between two of ours. */
typedef struct ChunkImport {
    void (*copy)(struct ChunkImport *import, Store *store);     /* on the disk thread */
    void (*free)(struct ChunkImport *import, const char *loss); /* `loss` is why it was dropped, or NULL */
    uint64_t origin; /* as in a Flush, from when the first of them began. The writer sets it */
} ChunkImport;

typedef struct Batch {
    Flush flush;
    bool begins_file;
    LedgerPeriod period;
    ChunkImport *import; /* to be copied after it, if it ends a chunk */
    struct Batch *next;
} Batch;

typedef struct Spool Spool;

/* Shares the store, and is the only one to append to it until it is finished. */
Spool *spool_start(Store *store, size_t capacity, Error *error);

/* Takes ownership of the batch's records and import. False if memory ran out. */
bool spool_add(Spool *spool, const Batch *batch);

/* Once it is half full, the rest is kept for urgent events. */
typedef enum { SPOOL_LOW, SPOOL_HALF_FULL, SPOOL_FULL } SpoolLevel;

SpoolLevel spool_level(Spool *spool);

/* Only a few imports may be queued, as each holds a descriptor and a file in /tmp. */
bool spool_has_room_for_import(Spool *spool);

/* Waits until all that was added is in the file. Fails after `timeout` without progress. */
bool spool_wait(Spool *spool, uint64_t timeout, Error *error);

/* Writes the rest, ends the file and frees the spool. Samples that could not be written are moved from recorded
 * to lost in `total`. Returns false if the disk did not answer in time: then the store is still in use. */
bool spool_finish(Spool *spool, LedgerPeriod *total, Error *write_error);
