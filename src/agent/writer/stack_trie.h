/* Keeps stacks and names for as long as they are in use, in a fixed amount of memory. For the writer alone.
 *
 * A value is cut into pieces the size of a frame, and kept as a path in a tree whose roots are the last pieces.
 * So stacks share their outer frames, and equal values have one number. Expect thousands of stacks, most of
 * them dropped within seconds. */
#pragma once

#include "base/buffer.h"

enum { SHELF_PIECE = 16 };

typedef struct {
    struct ShelfNode *nodes; /* node 0 is none */
    uint32_t *buckets;
    uint32_t capacity, count;
    uint32_t touched, free; /* how many nodes were ever used; the first of a list */
} Shelf;

bool shelf_init(Shelf *shelf, size_t bytes);
void shelf_free(Shelf *shelf);

/* Returns the value's number, or 0 if it is empty or there is no room. Each put needs its drop. */
uint32_t shelf_put(Shelf *shelf, const void *value, size_t size);
void shelf_drop(Shelf *shelf, uint32_t number);

/* Replaces the buffer's content with the value, and zeros up to a whole piece. */
void shelf_get(const Shelf *shelf, uint32_t number, Buffer *value);
