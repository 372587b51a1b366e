#include "base/table.h"

#include "base/hash.h"
#include "base/memory.h"

static size_t home_of(const Table *table, uint64_t key) {
    return hash_word(0, hash_word(0, key)) & (table->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static TableSlot *slot_of(const Table *table, uint64_t key) {
    size_t index = home_of(table, key);
    while (table->slots[index].value && table->slots[index].key != key) {
        index = (index + 1) & (table->capacity - 1);
    }
    return &table->slots[index];
}

uint64_t table_get(const Table *table, uint64_t key) {
    return table->count ? slot_of(table, key)->value : 0;
}

static bool grow(Table *table) {
    Table larger = {.capacity = table->capacity ? 2 * table->capacity : 16, .count = table->count};
    larger.slots = memory_allocate(table_bytes(&larger));
    if (!larger.slots) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].value) {
            *slot_of(&larger, table->slots[i].key) = table->slots[i];
        }
    }
    table_free(table);
    *table = larger;
    return true;
}

bool table_put(Table *table, uint64_t key, uint64_t value) {
    if (4 * table->count >= 3 * table->capacity && !grow(table)) {
        return false;
    }
    TableSlot *slot = slot_of(table, key);
    table->count += !slot->value;
    *slot = (TableSlot){key, value};
    return true;
}

void table_remove(Table *table, uint64_t key) {
    if (!table_get(table, key)) {
        return;
    }
    /* Pull later entries back over the hole, so that no search stops short of them. */
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(slot_of(table, key) - table->slots);
    for (size_t next = (hole + 1) & mask; table->slots[next].value; next = (next + 1) & mask) {
        size_t displacement = (next - home_of(table, table->slots[next].key)) & mask;
        if (displacement >= ((next - hole) & mask)) {
            table->slots[hole] = table->slots[next];
            hole = next;
        }
    }
    table->slots[hole].value = 0;
    table->count--;
}

void table_free(Table *table) {
    memory_free(table->slots, table_bytes(table));
    *table = (Table){0};
}
