/* Finds the span that a sample was taken in, for outputs that label each sample. It knows one chunk's spans, so
 * the samples of a span that ends in a later chunk have none. */
#pragma once

#include "profile/constants.h"

/* A zeroed one is empty. */
typedef struct {
    Buffer parts; /* by thread and start */
    Buffer spans;
} SpanIndex;

void span_index_build(SpanIndex *index, Constants *constants, const Chunk *chunk);

/* A number in the profile's `span_labels`, or 0. */
uint32_t span_index_find(SpanIndex *index, Profile *profile, const Chunk *chunk, uint64_t thread,
                         uint64_t time);

void span_index_free(SpanIndex *index);
