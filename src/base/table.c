#include "base/table.h"

#include "base/memory.h"

bool table_reserve(Table *table, size_t count) {
    Table larger = {.capacity = table->capacity ? table->capacity : 16, .count = table->count};
    while (4 * count > 3 * larger.capacity) {
        larger.capacity *= 2;
    }
    if (larger.capacity == table->capacity) {
        return true;
    }
    larger.slots = memory_allocate(table_bytes(&larger));
    if (!larger.slots) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].value) {
            *table_slot(&larger, table->slots[i].key) = table->slots[i];
        }
    }
    table_free(table);
    *table = larger;
    return true;
}

bool table_put(Table *table, uint64_t key, uint64_t value) {
    if (4 * table->count >= 3 * table->capacity && !table_reserve(table, table->count + 1)) {
        return false;
    }
    TableSlot *slot = table_slot(table, key);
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
    size_t hole = (size_t)(table_slot(table, key) - table->slots);
    for (size_t next = (hole + 1) & mask; table->slots[next].value; next = (next + 1) & mask) {
        size_t displacement = (next - table_home(table, table->slots[next].key)) & mask;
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
