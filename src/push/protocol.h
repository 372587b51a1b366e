/* The interface to one kind of back end.
 *
 * A chunk is loaded as partitions of items, which get the same numbers each time it is read. A request holds a
 * range of one partition, and ranges are sent in order. So one number says how much of a partition has been
 * accepted. */
#pragma once

#include "jfr/chunk.h"
#include "profile/profile.h"
#include "push/http.h"
#include "push/origin.h"
#include "push/unsent.h"

/* With OTLP a partition is a KindId. Journals store these numbers. */
enum { MOST_PARTITIONS = KIND_COUNT };

/* Pyroscope refuses a profile with more samples, by either protocol. */
enum { MOST_ITEMS = 16000 };

/* The period from which a series has been sent, in milliseconds. */
typedef struct {
    uint64_t pid, start, end;
} Coverage;

/* One chunk, ready to be sent. The caller sets the fields before `is_damaged`. The others start as zero. */
typedef struct {
    const Destination *destination;
    const Options *options;
    const Auditor *auditor;
    const Chunk *chunk;
    const Settings *settings;
    const ChunkOrigin *origin;
    Warnings *warnings;
    Unsent *unsent;
    Coverage (*coverage)[MOST_SERIES_OF_A_KIND]; /* by SeriesKey, of the file so far */
    bool is_left_out[MOST_PARTITIONS];           /* the file was concluded without this partition */

    bool is_damaged; /* samples could not be read, so the file must be kept */
    uint32_t items[MOST_PARTITIONS];
    Profile profile; /* for a protocol that adds samples up */
} Payload;

typedef struct {
    unsigned partition;
    uint32_t skipped, count;
    uint64_t time; /* milliseconds since 1970 */
} ItemRange;

typedef struct {
    bool (*accepts_labels)(const Pairs *labels, Error *error);

    /* Counts the items, and notes the events that no request will hold. */
    bool (*load)(Payload *payload, Error *error);

    /* Leaves the body empty if the range has nothing to send. */
    bool (*pack)(const Payload *payload, ItemRange range, HttpRequest *request, Error *error);
    bool (*is_retryable)(long status);

    /* Returns the reply's message, if any. Sets `rejects` if only a part of the request was accepted. */
    Text (*parse_reply)(const HttpReply *reply, bool *rejects);
} Protocol;

extern const Protocol otlp_protocol, pyroscope_protocol;
