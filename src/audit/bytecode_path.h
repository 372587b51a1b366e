/* What the bytecode does between two places, inlined methods included. It is read straight through, so a tour
 * also takes in branches that the compiler has pruned. */
#pragma once

#include "audit/inline_tree.h"

typedef enum {
    PATH_LOOP,      /* one that lies wholly on the way */
    PATH_INTRINSIC, /* a call that the compiler may have replaced */
    PATH_UNKNOWN,   /* a call that may have been inlined, to a method that the recording lacks */
    PATH_WORK,      /* a stretch of one method */
} PathItemKind;

typedef struct {
    PathItemKind kind;
    uint32_t place;
    uint32_t work; /* instructions that compute, or touch the heap */
} PathItem;

/* Zero it, and set the first. */
typedef struct {
    InlineTree *tree;
    Buffer items; /* PathItem; loops are in the order in which they start */
    uint32_t steps;
    bool incomplete; /* the way was too long, or there is none */
} BytecodePath;

/* From `from`, or the method's start if that is 0, to just before `to`, or the end. It goes round a loop if it
 * must. */
void path_between(BytecodePath *path, uint32_t from, uint32_t to);

/* Once round a loop. */
void path_around_loop(BytecodePath *path, uint32_t loop);

void path_free(BytecodePath *path);

static inline const PathItem *path_items(const BytecodePath *path) {
    return BUFFER_ITEMS(&path->items, PathItem);
}

static inline size_t path_count(const BytecodePath *path) {
    return BUFFER_COUNT(&path->items, PathItem);
}
