#include "agent/sources/nativemem/block_table.h"

#include "agent/buffer/producer.h"
#include "os/clock.h"

enum { SLOTS = 16384, WINDOW = 48, NUMBER_BITS = 16, MOST_PAGES_TO_LOOK_UP = 4096 };

_Atomic uint8_t block_counts[1 << BLOCK_HOME_BITS];

/* Global, because a hook can run at any time, also between recordings. */
static struct {
    _Atomic uint64_t slots[SLOTS]; /* `address << NUMBER_BITS | number`, or 0 */
    atomic_bool is_taken[BLOCK_NUMBERS];
    atomic_uint last_number;
    uint64_t freed_at[BLOCK_NUMBERS];
    uint16_t next_freed[BLOCK_NUMBERS]; /* like first_freed */
    atomic_uint first_freed;            /* a number plus one, or 0 */
} table;

static _Atomic uint64_t *slot_near(Address address, uint32_t step) {
    return &table.slots[(block_home(address) / (COUNT_OF(block_counts) / SLOTS) + step) % SLOTS];
}

/* Blocks that stay take runs of numbers. The stride is odd, and gets out of such a run quickly. */
static uint32_t take_number(void) {
    enum { STRIDE = 10125, MOST_TRIES = 1024 };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uint32_t number = (table.last_number += STRIDE) % BLOCK_NUMBERS;
        if (!atomic_exchange(&table.is_taken[number], true)) {
            return number;
        }
    }
    return NO_BLOCK_NUMBER;
}

uint32_t block_table_add(Address address) {
    uint32_t number = take_number();
    for (uint32_t step = 0; number != NO_BLOCK_NUMBER && step < WINDOW; step++) {
        _Atomic uint64_t *slot = slot_near(address, step);
        if (!*slot && atomic_compare_exchange_strong(slot, &(uint64_t){0}, address << NUMBER_BITS | number)) {
            block_counts[block_home(address)]++;
            return number;
        }
    }
    if (number != NO_BLOCK_NUMBER) {
        block_table_reuse(number);
    }
    return NO_BLOCK_NUMBER;
}

/* False if another thread was first. */
static bool empty_slot(_Atomic uint64_t *slot, uint64_t entry) {
    bool is_emptied = atomic_compare_exchange_strong(slot, &(uint64_t){entry}, 0);
    if (is_emptied) {
        block_counts[block_home(entry >> NUMBER_BITS)]--;
    }
    return is_emptied;
}

/* The writer takes the whole list at once, so a push can't be misled by a number that has left and come back.
 */
static void free_entry(_Atomic uint64_t *slot, uint64_t entry) {
    uint32_t number = entry % BLOCK_NUMBERS;
    if (!producer_enter()) {
        return;
    }
    if (empty_slot(slot, entry)) {
        table.freed_at[number] = clock_now();
        unsigned first = table.first_freed;
        do {
            table.next_freed[number] = (uint16_t)first;
        } while (!atomic_compare_exchange_weak(&table.first_freed, &first, number + 1));
    }
    producer_leave();
}

bool block_table_free(Address address) {
    for (uint32_t step = 0; address && step < WINDOW; step++) {
        _Atomic uint64_t *slot = slot_near(address, step);
        uint64_t entry = atomic_load_explicit(slot, memory_order_relaxed);
        if ((entry ^ address << NUMBER_BITS) >> NUMBER_BITS == 0) {
            free_entry(slot, entry);
            return true;
        }
    }
    return false;
}

bool block_table_free_range(Address start, size_t size) {
    bool has_any = false, is_large = size / SMALLEST_PAGE > MOST_PAGES_TO_LOOK_UP;
    for (size_t offset = 0; !is_large && offset < size; offset += SMALLEST_PAGE) {
        has_any |= block_table_may_have(start + offset) && block_table_free(start + offset);
    }
    for (_Atomic uint64_t *slot = table.slots; is_large && slot < table.slots + SLOTS; slot++) {
        uint64_t entry = atomic_load_explicit(slot, memory_order_relaxed);
        if (entry && (entry >> NUMBER_BITS) - start < size) {
            free_entry(slot, entry);
            has_any = true;
        }
    }
    return has_any;
}

void block_table_take_freed(void (*visit)(uint32_t number, void *state), void *state) {
    unsigned next = table.first_freed ? atomic_exchange(&table.first_freed, 0) : 0;
    for (size_t left = BLOCK_NUMBERS; next && left > 0; left--) {
        uint32_t number = next - 1;
        next = table.next_freed[number];
        visit(number, state);
    }
}

uint64_t block_table_freed_at(uint32_t number) {
    return table.freed_at[number];
}

void block_table_reuse(uint32_t number) {
    table.is_taken[number] = false;
}

bool block_table_forget(uint32_t number, Address address) {
    uint64_t entry = address << NUMBER_BITS | number;
    for (uint32_t step = 0; step < WINDOW; step++) {
        if (*slot_near(address, step) == entry && empty_slot(slot_near(address, step), entry)) {
            block_table_reuse(number);
            return true;
        }
    }
    return false;
}

void block_table_clear(void) {
    table.first_freed = 0;
    for (_Atomic uint64_t *slot = table.slots; slot < table.slots + SLOTS; slot++) {
        uint64_t entry = *slot;
        if (entry) {
            empty_slot(slot, entry);
        }
    }
    for (uint32_t number = 0; number < BLOCK_NUMBERS; number++) {
        block_table_reuse(number);
    }
}
