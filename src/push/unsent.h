/* The types of a file's events that hold something which the back end did not get. A zeroed Unsent is empty. */
#pragma once

#include "jfr/chunk.h"

typedef struct {
    Interner names;
    Table checked;          /* the ids of this chunk's types that have been */
    bool has_more;          /* than are named */
    bool has_clock_samples; /* CPU or wall-clock ones that the back end cannot show */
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
