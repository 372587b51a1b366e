#include "agent/writer/stack_trie.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"

typedef struct StackTrieNode {
    uint64_t piece[TRIE_PIECE / sizeof(uint64_t)];
    uint32_t parent;
    uint32_t next;  /* in its bucket, or in the free list */
    uint32_t users; /* reference count: its children, and the values that end here */
} StackTrieNode;

bool stack_trie_init(StackTrie *stacks, size_t bytes) {
    *stacks = (StackTrie){.capacity = (uint32_t)(bytes / (sizeof(StackTrieNode) + sizeof(uint32_t)))};
    stacks->nodes = memory_allocate(stacks->capacity * sizeof(StackTrieNode));
    stacks->buckets = memory_allocate(stacks->capacity * sizeof(uint32_t));
    if (!stacks->nodes || !stacks->buckets) {
        stack_trie_free(stacks);
    }
    return stacks->nodes != NULL;
}

void stack_trie_free(StackTrie *stacks) {
    memory_free(stacks->nodes, stacks->capacity * sizeof(StackTrieNode));
    memory_free(stacks->buckets, stacks->capacity * sizeof(uint32_t));
    *stacks = (StackTrie){0};
}

static bool is_same(const StackTrieNode *a, const StackTrieNode *b) {
    return a->parent == b->parent && memcmp(a->piece, b->piece, TRIE_PIECE) == 0;
}

/* The link that holds the number of the node with this piece and parent, or else the 0 that ends its bucket. */
static uint32_t *link_to(const StackTrie *stacks, const StackTrieNode *sought) {
    uint64_t hash = hash_word(hash_word(hash_word(0, sought->parent), sought->piece[0]), sought->piece[1]);
    uint32_t *link = &stacks->buckets[hash % stacks->capacity];
    while (*link && !is_same(&stacks->nodes[*link], sought)) {
        link = &stacks->nodes[*link].next;
    }
    return link;
}

static uint32_t add_node(StackTrie *stacks, const StackTrieNode *node) {
    if (stacks->count + 1 >= stacks->capacity) {
        return 0;
    }
    uint32_t number = stacks->free ? stacks->free : ++stacks->touched;
    stacks->free = stacks->nodes[number].next;
    stacks->nodes[number] = *node;
    stacks->nodes[node->parent].users++;
    stacks->count++;
    return number;
}

uint32_t stack_trie_put(StackTrie *stacks, const void *value, size_t size) {
    uint32_t number = 0;
    for (size_t left = round_up(size, TRIE_PIECE) / TRIE_PIECE; left-- > 0;) {
        StackTrieNode node = {.parent = number};
        memcpy(node.piece, (const char *)value + left * TRIE_PIECE, MIN(TRIE_PIECE, size - left * TRIE_PIECE));
        /* A path's nodes are mostly consecutive. Following them spares two cache misses for each. */
        if (number < stacks->touched && stacks->nodes[number + 1].users &&
            is_same(&stacks->nodes[number + 1], &node)) {
            number++;
            continue;
        }
        uint32_t *link = link_to(stacks, &node);
        if (!*link && !(*link = add_node(stacks, &node))) {
            stacks->nodes[number].users++;
            stack_trie_drop(stacks, number);
            return 0;
        }
        number = *link;
    }
    stacks->nodes[number].users++;
    return number;
}

void stack_trie_drop(StackTrie *stacks, uint32_t number) {
    while (number && --stacks->nodes[number].users == 0) {
        StackTrieNode *node = &stacks->nodes[number];
        *link_to(stacks, node) = node->next;
        node->next = stacks->free;
        stacks->free = number;
        stacks->count--;
        number = node->parent;
    }
}

void stack_trie_get(const StackTrie *stacks, uint32_t number, Buffer *value) {
    buffer_clear(value);
    for (; number; number = stacks->nodes[number].parent) {
        buffer_append(value, stacks->nodes[number].piece, TRIE_PIECE);
    }
}
