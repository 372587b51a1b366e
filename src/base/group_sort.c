#include "base/group_sort.h"

#include "base/interner.h"
#include "base/parallel.h"

enum { LARGEST_ITEM = 128 };

typedef struct {
    GroupKey key;
    uint32_t number, count, start;
} Group;

typedef struct {
    uint8_t *items;
    size_t item_size;
    int (*compare)(const void *, const void *, void *);
    Buffer groups;
} GroupSort;

static int by_key(const void *left, const void *right, void *unused) {
    (void)unused;
    const GroupKey *a = left, *b = right;
    return a->major != b->major ? (a->major > b->major) - (a->major < b->major)
                                : (a->minor > b->minor) - (a->minor < b->minor);
}

/* Sets each item's place to its group's position. */
static bool find_groups(GroupSort *sort, GroupKey (*key_of)(const void *), uint32_t *places, size_t count) {
    Interner keys = {0};
    GroupKey last = {0};
    uint32_t number = 0;
    for (size_t i = 0; i < count && !sort->groups.failed; i++) {
        GroupKey key = key_of(sort->items + i * sort->item_size);
        number = number && by_key(&key, &last, NULL) == 0 ? number : interner_add(&keys, &key, sizeof key);
        last = key;
        if (number > BUFFER_COUNT(&sort->groups, Group)) {
            buffer_append(&sort->groups, &(Group){key, .number = number - 1}, sizeof(Group));
        }
        sort->groups.failed |= !number;
        if (!sort->groups.failed) {
            BUFFER_ITEMS(&sort->groups, Group)[places[i] = number - 1].count++;
        }
    }
    interner_free(&keys);
    return !sort->groups.failed;
}

/* Changes each item's place to the position that it is to have. */
static bool assign_places(GroupSort *sort, uint32_t *places, size_t count) {
    Buffer memory = {0};
    uint32_t *next = buffer_extend(&memory, BUFFER_COUNT(&sort->groups, Group) * sizeof *next), start = 0;
    if (!next) {
        return false;
    }
    buffer_sort(&sort->groups, sizeof(Group), by_key, NULL);
    BUFFER_FOR_EACH(Group, group, &sort->groups) {
        next[group->number] = group->start = start;
        start += group->count;
    }
    for (size_t i = 0; i < count; i++) {
        places[i] = next[places[i]]++;
    }
    buffer_free(&memory);
    return true;
}

/* In place, as a copy could double the program's memory. Each swap puts one item where it belongs. Those of
 * adjacent items don't wait for each other's cache misses, as the steps around a cycle would. */
static void move_to_places(const GroupSort *sort, uint32_t *places, size_t count) {
    uint8_t spare[LARGEST_ITEM];
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (size_t i = 0; i < count; i++) {
            uint32_t place = places[i];
            if (place != i) {
                uint8_t *here = sort->items + i * sort->item_size,
                        *there = sort->items + place * sort->item_size;
                memcpy(spare, there, sort->item_size);
                memcpy(there, here, sort->item_size);
                memcpy(here, spare, sort->item_size);
                places[i] = places[place];
                places[place] = place;
                has_moved = true;
            }
        }
    }
}

/* By insertion. Gives up, and returns false, once that has taken a few steps for each item. */
static bool sort_if_nearly_sorted(const GroupSort *sort, const Buffer *items) {
    enum { STEPS_FOR_EACH = 8 };
    _Alignas(max_align_t) uint8_t spare[LARGEST_ITEM];
    size_t size = sort->item_size, steps = 0;
    for (size_t next = size; next < items->size; next += size) {
        size_t place = next;
        for (; place > 0 && sort->compare(items->data + place - size, items->data + next, NULL) > 0;
             place -= size) {
            steps++;
        }
        if (steps > STEPS_FOR_EACH * (items->size / size)) {
            return false;
        }
        if (place < next) {
            memcpy(spare, items->data + next, size);
            memmove(items->data + place + size, items->data + place, next - place);
            memcpy(items->data + place, spare, size);
        }
    }
    return true;
}

static void sort_group(void *state, size_t item) {
    const GroupSort *sort = state;
    const Group *group = BUFFER_ITEMS(&sort->groups, Group) + item;
    Buffer items = {sort->items + group->start * sort->item_size, .size = group->count * sort->item_size};
    if (!sort_if_nearly_sorted(sort, &items)) {
        buffer_sort(&items, sort->item_size, sort->compare, NULL);
    }
}

void group_sort(Buffer *items, size_t item_size, GroupKey (*key_of)(const void *item),
                int (*compare)(const void *, const void *, void *)) {
    GroupSort sort = {items->data, item_size, .compare = compare};
    size_t count = items->size / item_size;
    Buffer memory = {0};
    uint32_t *places = count <= UINT32_MAX && item_size <= LARGEST_ITEM
                           ? buffer_extend(&memory, count * sizeof *places)
                           : NULL;
    bool has_places =
        places && find_groups(&sort, key_of, places, count) && assign_places(&sort, places, count);
    if (has_places) {
        move_to_places(&sort, places, count);
    }
    buffer_free(&memory);
    parallel_for(has_places ? BUFFER_COUNT(&sort.groups, Group) : 0, sort_group, &sort);
    items->failed |= !has_places;
    buffer_free(&sort.groups);
}
