/* The analyses: what can be worked out from a finished Profile. None of them changes it, or formats any output.
 *
 * choice.h picks the series to show. A View, in this file, is that series as the options ask to see it: stacks
 * of plain labels, and each label's share of them. Most outputs start from one, and difference.h compares two.
 * These work for any kind. The rest each answer one question: app_methods.h, which of the application's methods
 * is behind the samples; leaks.h, which allocation sites keep growing; retainers.h, what holds their objects;
 * holders.h and deadlocks.h, who kept threads waiting; requests.h and excess.h, how long requests took, and why
 * the slowest took longer. notes.h says which of those go with which kind. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Profile *profile;
    const Series *series;
    Interner labels;
    Buffer types;            /* uint8_t for each label: the frame type first seen with it */
    Interner paths;          /* arrays of labels, outermost first */
    Buffer weights;          /* one for each path */
    Buffer paths_of_buckets; /* uint32_t for each of the series' buckets */
    Buffer doubts;           /* the weights of doubtful sites, for view_find_hot_methods */
    /* A sample's own weight goes to the method that ownership_blame names, and not to its innermost frame. */
    bool blames_methods;
    Buffer blames; /* then, for each path: that label, its callee, and whether it is idle */
} View;

/* Free the view even if this fails. With --threads, each path starts with its thread. */
bool view_build(View *view, const Profile *profile, const Series *series, Error *error);
void view_free(View *view);

static inline Weight view_weight(const View *view, uint32_t path) {
    return BUFFER_ITEMS(&view->weights, Weight)[path - 1];
}

/* The weight that shares are taken of. */
static inline uint64_t view_measure(const View *view, Weight weight) {
    return series_goes_by_total(view->series) ? weight.total : weight.count;
}

typedef struct {
    uint32_t label, thread;       /* both are labels; the latter is 0 without --threads */
    Weight self, total;           /* a recursive method counts once in each stack */
    uint64_t doubts[BASIS_COUNT]; /* weight that may belong to methods that were inlined into it */
    uint32_t callee;              /* where methods are blamed: a string or 0, from its heaviest path */
    uint64_t heaviest, busy;      /* likewise; the latter is its own weight in threads that are not idle */
    uint32_t last_path;
} HotMethod;

/* Appends a HotMethod for each label, in the order that --by asks for. Idle threads' methods come last, or
 * where methods are blamed they can be left out. Returns the sum of the paths that were counted. */
Weight view_find_hot_methods(const View *view, bool hides_idle, Buffer *methods);

/* Fills an empty buffer with a SortedPath for each path, by their labels. */
void view_order_by_name(const View *view, Buffer *order);

/* Appends the paths' numbers, as uint32_t, heaviest first. */
void view_order_by_weight(const View *view, Buffer *order);
