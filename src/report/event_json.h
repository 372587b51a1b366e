/* An event as one line of JSON, with the JDK's names and nesting. */
#pragma once

#include "jfr/datum.h"

/* Set `most_frames`. The rest starts as zero. */
typedef struct {
    uint64_t most_frames; /* of a stack */
    uint64_t cut;         /* values that became null, as they held themselves or were too deep or too long */

    /* Events share their stacks and methods, so the text of each constant is kept, up to a limit. */
    Table known; /* from a constant's address to `offset << 32 | size` in `texts` */
    Buffer texts;
    Buffer scratch;
} EventJson;

/* Forgets the constants. Call it before each chunk, and at the end. */
void event_json_reset(EventJson *state);

void event_json_write(EventJson *state, const Chunk *chunk, EventRecord event, Buffer *out);
void event_json_write_datum(EventJson *state, const Chunk *chunk, Datum datum, Buffer *out);
