/* What sets one kind of back end apart from another.
 *
 * A chunk is loaded as lanes of items, which are numbered alike whenever it is read. A request holds a run of
 * one lane, so one number says how much of that lane has been accepted. */
#pragma once

#include "jfr/chunk.h"
#include "profile/profile.h"
#include "push/http.h"

enum { MOST_LANES = KIND_NATIVE + 1 };

/* Set the first six, and zero the rest. */
typedef struct {
    const Destination *destination;
    const Options *options;
    const Auditor *auditor;
    const Chunk *chunk;
    const Settings *settings;
    Warnings *warnings;

    bool is_incomplete; /* samples were left out, so the file must be kept */
    uint32_t items[MOST_LANES];
    Profile profile; /* for a protocol that adds samples up */
} Cargo;

typedef struct {
    unsigned lane;
    uint32_t skipped, count;
} Run;

typedef struct {
    uint32_t most_items; /* in a request */
    bool (*accepts_labels)(const Pairs *labels, Error *error);
    bool (*load)(Cargo *cargo, Error *error);
    bool (*pack)(const Cargo *cargo, Run run, Post *request, Error *error);
    bool (*is_passing_trouble)(long status);

    /* What a reply has to say, if anything. Sets `rejects` if it accepts only a part of the request. */
    Text (*explain)(const Reply *reply, bool *rejects);
} Protocol;

extern const Protocol otlp_protocol, pyroscope_protocol;
