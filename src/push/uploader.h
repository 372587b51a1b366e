/* `jplumb push`: sends recordings to a back end, so that no sample is lost or counted twice, even across
 * crashes and retries.
 *
 * upload_queue.h lists the files to send, and cli/push.c reads each one chunk by chunk. The Uploader, here,
 * sends what the file's journal (journal.h) does not show as accepted. It splits requests that are too large,
 * and retries with backoff. A Protocol (protocol.h: OTLP or Pyroscope) turns a chunk into requests, which
 * http.h posts to the destination (destination.h). origin.h and request_times.h give each request a label and a
 * time that keep Pyroscope from dropping it as a duplicate. unsent.h notes the event types that the back end
 * did not get, so that a file that holds them is not deleted. */
#pragma once

#include "push/journal.h"
#include "push/protocol.h"

/* The caller sets the fields before `http`. The others start as zero. */
typedef struct {
    const Destination *destination;
    const Options *options;
    const Auditor *auditor;
    /* Waits before another try, or returns false to give up. */
    bool (*wait)(void *waiter, unsigned tries, uint64_t duration);
    void *waiter;

    Http http;
    const Protocol *protocol;
    uint64_t requests, bytes; /* accepted so far */
} Uploader;

/* The upload of one file. The caller sets `journal` and `was_sent`. The other fields start as zero. */
typedef struct {
    Journal *journal;
    bool was_sent; /* it was sent before, and is read only to learn what was left out */
    Warnings warnings;
    Settings settings;
    ChunkOrigin origin;
    Unsent unsent;
    Coverage coverage[KIND_COUNT][MOST_SERIES_OF_A_KIND];
    Table chunks_seen;
    bool is_refused; /* some of it was refused or unreadable, which has been logged */
    bool is_fatal;   /* it failed in a way that any other file would too */
} FileUpload;

bool uploader_init(Uploader *uploader, Error *error);
bool uploader_send(Uploader *uploader, FileUpload *upload, const Chunk *chunk, Error *error);
void uploader_free(Uploader *uploader);
void file_upload_free(FileUpload *upload);
