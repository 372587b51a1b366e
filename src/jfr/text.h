/* Decodes the format's several kinds of string. */
#pragma once

#include "jfr/types.h"

/* Longer strings are cut, so that a few bytes of keys can't stand for gigabytes of names. */
enum { LONGEST_TEXT = 64 * 1024 };

typedef struct {
    StringTag tag;
    uint64_t key; /* for STRING_POOLED */
} TextOrigin;

/* Moves past a string, and appends it as standard UTF-8 unless `out` is NULL or the string is in a pool. */
TextOrigin text_decode(Cursor *in, Encoding encoding, Buffer *out);

/* The same with another limit, in bytes or UTF-16 units. */
TextOrigin text_decode_up_to(Cursor *in, Encoding encoding, size_t most, Buffer *out);
