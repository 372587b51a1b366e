/* Keeps stacks and names for as long as they are in use, in a fixed amount of memory. For the writer thread
 * only.
 *
 * A value is cut into pieces the size of a frame, and kept as a path in a tree whose roots are the last pieces.
 * So stacks share their outer frames, and equal values have one number. Expect thousands of stacks, most of
 * them dropped within seconds. */
#pragma once

#include "base/buffer.h"

enum { TRIE_PIECE = 16 };

typedef struct {
    struct StackTrieNode *nodes; /* node 0 is none */
    uint32_t *buckets;
    uint32_t capacity, count;
    uint32_t touched, free; /* how many nodes were ever used; the head of the free list */
} StackTrie;

bool stack_trie_init(StackTrie *stacks, size_t bytes);
void stack_trie_free(StackTrie *stacks);

/* Returns the value's number, or 0 if it is empty or there is no room. Each put needs its drop. */
uint32_t stack_trie_put(StackTrie *stacks, const void *value, size_t size);
void stack_trie_drop(StackTrie *stacks, uint32_t number);

/* Replaces the buffer's content with the value, and zeros up to a whole piece. */
void stack_trie_get(const StackTrie *stacks, uint32_t number, Buffer *value);
