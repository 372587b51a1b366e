/* Names with values, as labels and headers have them. A later value replaces an earlier one. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    char *name, *value;
} NamedValue;

/* The caller sets `are_headers`. `items` starts as zero. */
typedef struct {
    bool are_headers; /* names then ignore case, and no message quotes them, as they may be secret */
    Buffer items;
} Pairs;

typedef struct {
    char between_pairs, after_name;
    bool is_escaped; /* as in a URL */
    const char *form;
} PairSyntax;

void pairs_set(Pairs *pairs, Text name, Text value);
const char *pairs_get(const Pairs *pairs, const char *name); /* NULL if it has none */

/* Blanks around names and values don't count, nor do empty items and those that begin with #. */
bool pairs_parse(Pairs *pairs, Text text, PairSyntax syntax, const char *source, Error *error);
void pairs_free(Pairs *pairs);

static inline size_t pairs_count(const Pairs *pairs) {
    return BUFFER_COUNT(&pairs->items, NamedValue);
}

static inline NamedValue *pairs_at(const Pairs *pairs, size_t index) {
    return &BUFFER_ITEMS(&pairs->items, NamedValue)[index];
}
