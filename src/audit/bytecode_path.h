/* What the bytecode does between two places, inlined methods included. The bytecode is read in order, without
 * following branches, so a path also includes branches that the compiler has pruned. */
#pragma once

#include "audit/inline_tree.h"

typedef enum {
    PATH_LOOP,      /* a loop that lies wholly on the path */
    PATH_INTRINSIC, /* a call that the compiler may have replaced */
    PATH_UNKNOWN,   /* a call that may have been inlined, to a method that the recording lacks */
    PATH_WORK,      /* a sequence of bytecodes in one method */
} PathItemKind;

typedef struct {
    PathItemKind kind;
    uint32_t place;
    uint32_t work; /* the number of bytecodes that compute or touch the heap */
} PathItem;

/* The caller sets `tree`. The other fields start as zero. */
typedef struct {
    InlineTree *tree;
    Buffer items; /* PathItem; loops are in the order in which they start */
    uint32_t steps;
    bool incomplete; /* the path was too long, or there is none */
} BytecodePath;

/* From `from`, or the method's start if that is 0, to just before `to`, or the end. If `to` comes first, it
 * follows a loop's back edge. */
void path_between(BytecodePath *path, uint32_t from, uint32_t to);

/* One iteration of a loop. */
void path_around_loop(BytecodePath *path, uint32_t loop);

void path_free(BytecodePath *path);

static inline const PathItem *path_items(const BytecodePath *path) {
    return BUFFER_ITEMS(&path->items, PathItem);
}

static inline size_t path_count(const BytecodePath *path) {
    return BUFFER_COUNT(&path->items, PathItem);
}
