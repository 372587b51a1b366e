#include "base/path_order.h"

#include "base/min_max.h"
#include "base/parallel.h"

/* `next` is the rank of what follows the shared prefix, plus one, or 0 at the path's end. With it, most
 * comparisons need not touch the paths, which lie all over memory. */
typedef struct {
    SortedPath path;
    uint32_t next;
} Item;

typedef struct {
    const uint32_t *first;
    ptrdiff_t count;
} NumberPath;

static inline NumberPath path_of(const PathOrder *order, uint32_t number) {
    Text bytes = interner_get(order->paths, number);
    ptrdiff_t count = (ptrdiff_t)(bytes.size / sizeof(uint32_t));
    return (NumberPath){
        (const uint32_t *)(const void *)bytes.data + (order->begins_at_end && count ? count - 1 : 0), count};
}

static inline uint32_t next_at(const PathOrder *order, NumberPath path, ptrdiff_t depth) {
    if (depth == path.count) {
        return 0;
    }
    uint32_t number = path.first[order->begins_at_end ? -depth : depth];
    return (order->ranks ? order->ranks[number] : number) + 1;
}

/* For two that go on alike after the same prefix. The later one gets the prefix that they have in common. */
static bool comes_first(const PathOrder *order, Item *left, Item *right) {
    NumberPath a = path_of(order, left->path.number), b = path_of(order, right->path.number);
    ptrdiff_t step = order->begins_at_end ? -1 : 1, depth = left->path.shared, end = MIN(a.count, b.count);
    while (depth < end && a.first[depth * step] == b.first[depth * step]) {
        depth++;
    }
    uint32_t of_a = next_at(order, a, depth), of_b = next_at(order, b, depth);
    Item *later = of_a < of_b ? right : left;
    later->path.shared = (uint32_t)depth;
    later->next = MAX(of_a, of_b);
    return of_a < of_b;
}

/* Merges the sorted ranges [a, b) and [b, end). The first item of each holds its common prefix with the path
 * that was output last, and the one with the longer prefix comes next. */
static void merge(const PathOrder *order, Item *a, Item *b, Item *end, Item *out) {
    Item *a_end = b;
    while (a < a_end && b < end) {
        uint64_t of_a = (uint64_t)~a->path.shared << 32 | a->next,
                 of_b = (uint64_t)~b->path.shared << 32 | b->next;
        bool takes_a = of_a == of_b ? comes_first(order, a, b) : of_a < of_b;
        *out++ = *(takes_a ? a : b);
        a += takes_a;
        b += !takes_a;
    }
    memcpy(out, a < a_end ? a : b, (size_t)((a_end - a) + (end - b)) * sizeof *out);
}

/* Both arrays must hold the same items. The result is in `items`. */
typedef struct {
    const PathOrder *order;
    Item *items, *spare;
    size_t count;
} Sorting;

static void sort(void *sortings, size_t which) {
    enum { LEAST_FOR_THREADS = 4096 };
    Sorting all = ((const Sorting *)sortings)[which];
    size_t half = all.count / 2;
    Sorting halves[] = {{all.order, all.spare, all.items, half},
                        {all.order, all.spare + half, all.items + half, all.count - half}};
    if (all.count >= LEAST_FOR_THREADS) {
        parallel_for(2, sort, halves);
    } else if (half) {
        sort(halves, 0);
        sort(halves, 1);
    }
    merge(all.order, all.spare, all.spare + half, all.spare + all.count, all.items);
}

void path_order_sort(const PathOrder *order, Buffer *sorted) {
    size_t count = interner_count(order->paths);
    Buffer spare = {0};
    Item *items = buffer_extend(sorted, count * sizeof *items),
         *copy = buffer_extend(&spare, count * sizeof *items);
    sorted->failed |= spare.failed;
    sorted->size = 0;
    if (items && copy) {
        for (uint32_t i = 0; i < count; i++) {
            items[i] = copy[i] = (Item){{i + 1, 0}, next_at(order, path_of(order, i + 1), 0)};
        }
        sort(&(Sorting){order, copy, items, count}, 0);
        for (size_t i = 0; i < count; i++) {
            buffer_append(sorted, &copy[i].path, sizeof(SortedPath));
        }
    }
    buffer_free(&spare);
}
