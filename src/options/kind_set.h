/* Which kinds of sample a recording takes. The options have several ways to say it. */
#pragma once

#include "options/options.h"

typedef struct {
    uint64_t interval[KIND_COUNT]; /* 0 for a kind that is off, and 1 for one that is on and has no interval */

    /* The settings that go with a kind. */
    bool timers_only;       /* KIND_CPU: do without perf */
    char filter[PATH_MAX];  /* KIND_WALL: the threads */
    char trace[PATH_MAX];   /* KIND_TRACE: a line for each pattern */
    char counted[PATH_MAX]; /* KIND_COUNTED: a method, a function or a perf event */
    bool counts_method;
    uint64_t every; /* KIND_COUNTED: how many of those make a sample; 0 for the usual number */
} KindSet;

/* The kinds that the options turn on, which may be none. */
void kind_set_from_options(const Options *options, KindSet *kinds);

/* Adds the kinds of `more` that `kinds` lacks. Returns whether there were any. */
bool kind_set_add(KindSet *kinds, const KindSet *more);

bool kind_set_is_empty(const KindSet *kinds);

/* Refuses kinds that can't be in one recording. */
bool kind_set_check(const KindSet *kinds, Error *error);

static inline bool kind_is_or_needs(KindId kind, KindId needed) {
    return kind == needed || kind_table[kind].record.needs == needed;
}

/* Takes a kind out, with its settings. */
void kind_set_remove(KindSet *kinds, KindId id);

/* Whether the options ask for it by its name, or for a kind that needs it, and not only by `all`. */
bool kind_is_named(const Options *options, KindId id);
