/* Sends what the journal does not show as accepted of a chunk. It splits what is too large, and tries again. */
#pragma once

#include "push/journal.h"
#include "push/protocol.h"

/* Set what comes before `http`, and zero the rest. */
typedef struct {
    const Destination *destination;
    const Options *options;
    const Auditor *auditor;
    /* Waits before another try, or returns false to give up. */
    bool (*wait)(void *waiter, unsigned tries, uint64_t duration);
    void *waiter;

    Http http;
    const Protocol *protocol;
    uint64_t requests, bytes; /* that were accepted */
} Uploader;

/* One file on its way. Set the first two, and zero the rest. */
typedef struct {
    Journal *journal;
    bool was_sent; /* before, so it is read only to learn what was left out */
    Warnings warnings;
    Settings settings;
    ChunkOrigin origin;
    Unsent unsent;
    Coverage coverage[SERIES_COUNT];
    Table chunks_seen;
    bool is_refused; /* in part at least, which has been logged */
    bool is_fatal;   /* by a failure that any other file would meet too */
} FileUpload;

bool uploader_init(Uploader *uploader, Error *error);
bool uploader_send(Uploader *uploader, FileUpload *upload, const Chunk *chunk, Error *error);
void uploader_free(Uploader *uploader);
void file_upload_free(FileUpload *upload);
