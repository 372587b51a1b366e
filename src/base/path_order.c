#include "base/path_order.h"

#include "base/min_max.h"

typedef struct {
    const uint32_t *first;
    size_t count;
} NumberPath;

static NumberPath path_of(const PathOrder *order, uint32_t number) {
    Text bytes = interner_get(order->paths, number);
    size_t count = bytes.size / sizeof(uint32_t);
    return (NumberPath){
        (const uint32_t *)(const void *)bytes.data + (order->begins_at_end && count ? count - 1 : 0), count};
}

/* `shared` is the length of a prefix that they are known to have in common. It is raised to that of the
 * longest. */
static bool comes_first(const PathOrder *order, uint32_t left, uint32_t right, uint32_t *shared) {
    NumberPath a = path_of(order, left), b = path_of(order, right);
    ptrdiff_t step = order->begins_at_end ? -1 : 1, depth = *shared, end = (ptrdiff_t)MIN(a.count, b.count);
    while (depth < end && a.first[depth * step] == b.first[depth * step]) {
        depth++;
    }
    *shared = (uint32_t)depth;
    if (depth == end) {
        return a.count < b.count;
    }
    uint32_t of_a = a.first[depth * step], of_b = b.first[depth * step];
    return order->compare ? order->compare(order->context, of_a, of_b) < 0 : of_a < of_b;
}

/* Merges the sorted ranges [a, b) and [b, end). The first item of each holds its common prefix with the path
 * that was output last, and the one with the longer prefix comes next. */
static void merge(const PathOrder *order, SortedPath *a, SortedPath *b, SortedPath *end, SortedPath *out) {
    SortedPath *a_end = b;
    while (a < a_end && b < end) {
        uint32_t shared = MIN(a->shared, b->shared);
        bool takes_a =
            a->shared != b->shared ? a->shared > b->shared : comes_first(order, a->number, b->number, &shared);
        (takes_a ? b : a)->shared = shared;
        *out++ = takes_a ? *a++ : *b++;
    }
    memcpy(out, a < a_end ? a : b, (size_t)((a_end - a) + (end - b)) * sizeof *out);
}

/* Both arrays must hold the same items. The result is in `paths`. */
static void sort(const PathOrder *order, SortedPath *paths, SortedPath *spare, size_t count) {
    if (count > 1) {
        sort(order, spare, paths, count / 2);
        sort(order, spare + count / 2, paths + count / 2, count - count / 2);
        merge(order, spare, spare + count / 2, spare + count, paths);
    }
}

void path_order_sort(const PathOrder *order, Buffer *sorted) {
    Buffer spare = {0};
    for (uint32_t number = 1; number <= interner_count(order->paths); number++) {
        buffer_append(sorted, &(SortedPath){number, 0}, sizeof(SortedPath));
    }
    buffer_append_text(&spare, buffer_text(sorted));
    sorted->failed |= spare.failed;
    if (!sorted->failed && sorted->data && spare.data) {
        sort(order, BUFFER_ITEMS(sorted, SortedPath), BUFFER_ITEMS(&spare, SortedPath),
             BUFFER_COUNT(sorted, SortedPath));
    }
    buffer_free(&spare);
}
