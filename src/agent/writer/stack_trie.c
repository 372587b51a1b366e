#include "agent/writer/stack_trie.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"

typedef struct ShelfNode {
    uint64_t piece[SHELF_PIECE / sizeof(uint64_t)];
    uint32_t parent;
    uint32_t next;  /* in its bucket, or among the free */
    uint32_t users; /* its children, and the puts that ended here */
} Node;

bool shelf_init(Shelf *shelf, size_t bytes) {
    *shelf = (Shelf){.capacity = (uint32_t)(bytes / (sizeof(Node) + sizeof(uint32_t)))};
    shelf->nodes = memory_allocate(shelf->capacity * sizeof(Node));
    shelf->buckets = memory_allocate(shelf->capacity * sizeof(uint32_t));
    if (!shelf->nodes || !shelf->buckets) {
        shelf_free(shelf);
    }
    return shelf->nodes != NULL;
}

void shelf_free(Shelf *shelf) {
    memory_free(shelf->nodes, shelf->capacity * sizeof(Node));
    memory_free(shelf->buckets, shelf->capacity * sizeof(uint32_t));
    *shelf = (Shelf){0};
}

/* The link that holds the number of the node with this piece and parent, or else the 0 that ends its bucket. */
static uint32_t *link_to(const Shelf *shelf, const Node *sought) {
    uint64_t hash = hash_word(hash_word(hash_word(0, sought->parent), sought->piece[0]), sought->piece[1]);
    uint32_t *link = &shelf->buckets[hash % shelf->capacity];
    while (*link && (shelf->nodes[*link].parent != sought->parent ||
                     memcmp(shelf->nodes[*link].piece, sought->piece, SHELF_PIECE) != 0)) {
        link = &shelf->nodes[*link].next;
    }
    return link;
}

static uint32_t add_node(Shelf *shelf, const Node *node) {
    if (shelf->count + 1 >= shelf->capacity) {
        return 0;
    }
    uint32_t number = shelf->free ? shelf->free : ++shelf->touched;
    shelf->free = shelf->nodes[number].next;
    shelf->nodes[number] = *node;
    shelf->nodes[node->parent].users++;
    shelf->count++;
    return number;
}

uint32_t shelf_put(Shelf *shelf, const void *value, size_t size) {
    uint32_t number = 0;
    for (size_t left = round_up(size, SHELF_PIECE) / SHELF_PIECE; left-- > 0;) {
        Node node = {.parent = number};
        memcpy(node.piece, (const char *)value + left * SHELF_PIECE,
               MIN(SHELF_PIECE, size - left * SHELF_PIECE));
        uint32_t *link = link_to(shelf, &node);
        if (!*link && !(*link = add_node(shelf, &node))) {
            shelf->nodes[number].users++;
            shelf_drop(shelf, number);
            return 0;
        }
        number = *link;
    }
    shelf->nodes[number].users++;
    return number;
}

void shelf_drop(Shelf *shelf, uint32_t number) {
    while (number && --shelf->nodes[number].users == 0) {
        Node *node = &shelf->nodes[number];
        *link_to(shelf, node) = node->next;
        node->next = shelf->free;
        shelf->free = number;
        shelf->count--;
        number = node->parent;
    }
}

void shelf_get(const Shelf *shelf, uint32_t number, Buffer *value) {
    buffer_clear(value);
    for (; number; number = shelf->nodes[number].parent) {
        buffer_append(value, shelf->nodes[number].piece, SHELF_PIECE);
    }
}
