/* The event types in a file whose data the back end did not get. A zeroed Unsent is empty. */
#pragma once

#include "jfr/chunk.h"

typedef struct {
    Interner names;
    Table checked;          /* the ids of this chunk's types that unsent_add has seen */
    bool has_more;          /* some names did not fit in `names` */
    bool has_clock_samples; /* there are CPU or wall-clock samples that the back end cannot show */
} Unsent;

void unsent_begin_chunk(Unsent *unsent);

/* Notes a type whose events were left out, unless they only describe the recording or repeat other events. */
void unsent_add(Unsent *unsent, const Chunk *chunk, const Type *type);

/* Appends the names, those of samples first, as far as they fit into a message. */
void unsent_describe(const Unsent *unsent, Buffer *out);
void unsent_free(Unsent *unsent);

static inline bool unsent_is_empty(const Unsent *unsent) {
    return !interner_count(&unsent->names) && !unsent->has_more;
}
