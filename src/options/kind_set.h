/* Which kinds of sample a recording takes. The options have several ways to say it. */
#pragma once

#include "options/options.h"

/* Each number is an interval, or 0 for a kind that is off. */
typedef struct {
    uint64_t cpu, wall, alloc, lock;
    bool live;
    bool timers_only;
    char filter[PATH_MAX];
    char trace[PATH_MAX];   /* a line for each pattern */
    char counted[PATH_MAX]; /* a method, a function or a perf event, whose samples take the place of CPU samples
                             */
    bool counts_method;
    uint64_t every; /* how many of those make a sample; 0 for the usual number */
} KindSet;

/* Those that the options name, which can be none. */
void kind_set_from_options(const Options *options, KindSet *kinds);

/* Adds those that are lacking. Returns whether there were any. */
bool kind_set_add(KindSet *kinds, const KindSet *more);

static inline bool kinds_beyond_cpu(const KindSet *kinds) {
    return kinds->wall || kinds->alloc || kinds->lock || *kinds->trace || *kinds->counted;
}
