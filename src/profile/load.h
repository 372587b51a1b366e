/* Reads recordings and collapsed stacks into a profile.
 *
 * What an event means can depend on the chunks before it, so chunks are added to the profile in order, by one
 * thread at a time. Meanwhile the next chunk, of the same input or the next, is read, indexed and audited. So
 * the profile is the same with any number of threads. */
#pragma once

#include "base/stream.h"
#include "profile/profile.h"

typedef struct Loading Loading;

/* NULL if memory ran out. Until loading_end, nothing else may change the profile or its warnings. */
Loading *loading_begin(Profile *profile);
Warnings *loading_warnings(Loading *loading);

/* Adds a recording, or collapsed stacks. */
bool loading_read(void *loading, Stream *stream, Error *error);

/* Takes NULL too, and the result of the reads. Returns the result of it all. */
bool loading_end(Loading *loading, bool has_read, Error *error);

/* All of that, for one input. */
bool profile_read(Profile *profile, Stream *stream, Error *error);

/* Adds one chunk, as if it were a whole recording. The settings are those of the chunks before it. */
bool profile_add_chunk(Profile *profile, const Chunk *chunk, const Settings *settings, Error *error);

/* Call once, after the last read and before any analysis. It adds the live objects to their series, sorts
 * what analyses search, and warns of missing samples. */
void profile_finish(Profile *profile);
