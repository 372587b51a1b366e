/* Sorts millions of structs that fall into groups, such as samples by their thread and then by time. The groups
 * are sorted on all cores, and one that is nearly in order already takes one pass. */
#pragma once

#include "base/buffer.h"

/* Groups go by the first number, and then by the second. */
typedef struct {
    uint64_t major, minor;
} GroupKey;

/* `compare` orders the items of one group. Sets `items->failed` if memory runs out. */
void group_sort(Buffer *items, size_t item_size, GroupKey (*key_of)(const void *item),
                int (*compare)(const void *, const void *, void *));
