/* Reads recordings and collapsed stacks into a profile. */
#pragma once

#include "jfr/reader.h"
#include "profile/profile.h"

/* Adds a recording, or collapsed stacks. */
bool profile_read(Profile *profile, Stream *stream, Error *error);

/* The same, and passes each chunk to the visitor too, if that has a function. */
bool profile_read_and_visit(Profile *profile, Stream *stream, ChunkVisitor also, Error *error);

/* Adds one chunk, as if it were a whole recording. The settings are those of the chunks before it. */
bool profile_add_chunk(Profile *profile, const Chunk *chunk, const Settings *settings, Error *error);

/* Call once, after the last read and before any analysis. It adds the live objects to their series, sorts
 * what analyses search, and warns of missing samples. */
void profile_finish(Profile *profile);
