#include "agent/sources/nativemem/block_table.h"

#include "agent/buffer/producer.h"
#include "os/clock.h"

enum { EMPTY, FREED, WINDOW = 32, MOST_PAGES_TO_LOOK_UP = 4096 };

_Atomic uint8_t block_counts[1 << BLOCK_HOME_BITS];

/* Global, because a hook can run at any time, also between recordings. */
static struct {
    _Atomic Address addresses[BLOCK_SLOTS];
    uint64_t freed_at[BLOCK_SLOTS];
    uint16_t next_freed[BLOCK_SLOTS]; /* like first_freed */
    atomic_uint first_freed;          /* a slot plus one, or 0 */
} table;

static uint32_t slot_near(Address address, uint32_t step) {
    return (uint32_t)(block_home(address) / (COUNT_OF(block_counts) / BLOCK_SLOTS) + step) % BLOCK_SLOTS;
}

uint32_t block_table_add(Address address) {
    for (uint32_t step = 0; step < WINDOW; step++) {
        uint32_t slot = slot_near(address, step);
        if (!table.addresses[slot] &&
            atomic_compare_exchange_strong(&table.addresses[slot], &(Address){EMPTY}, address)) {
            block_counts[block_home(address)]++;
            return slot;
        }
    }
    return NO_BLOCK_SLOT;
}

static bool replace(uint32_t slot, Address address, Address state) {
    bool is_replaced = atomic_compare_exchange_strong(&table.addresses[slot], &(Address){address}, state);
    if (is_replaced) {
        block_counts[block_home(address)]--;
    }
    return is_replaced;
}

/* The writer takes the whole list at once, so a push can't be misled by a slot that has left and come back. */
static void free_slot(uint32_t slot, Address address) {
    if (!producer_enter()) {
        return;
    }
    if (replace(slot, address, FREED)) {
        table.freed_at[slot] = clock_now();
        unsigned first = table.first_freed;
        do {
            table.next_freed[slot] = (uint16_t)first;
        } while (!atomic_compare_exchange_weak(&table.first_freed, &first, slot + 1));
    }
    producer_leave();
}

bool block_table_free(Address address) {
    for (uint32_t step = 0; address > FREED && step < WINDOW; step++) {
        uint32_t slot = slot_near(address, step);
        if (atomic_load_explicit(&table.addresses[slot], memory_order_relaxed) == address) {
            free_slot(slot, address);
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
    for (uint32_t slot = 0; is_large && slot < BLOCK_SLOTS; slot++) {
        Address address = atomic_load_explicit(&table.addresses[slot], memory_order_relaxed);
        if (address > FREED && address - start < size) {
            free_slot(slot, address);
            has_any = true;
        }
    }
    return has_any;
}

void block_table_take_freed(void (*visit)(uint32_t slot, void *state), void *state) {
    unsigned next = table.first_freed ? atomic_exchange(&table.first_freed, 0) : 0;
    for (size_t left = BLOCK_SLOTS; next && left > 0; left--) {
        uint32_t slot = next - 1;
        next = table.next_freed[slot];
        visit(slot, state);
    }
}

uint64_t block_table_freed_at(uint32_t slot) {
    return table.freed_at[slot];
}

void block_table_reuse(uint32_t slot) {
    table.addresses[slot] = EMPTY;
}

bool block_table_forget(uint32_t slot, Address address) {
    return replace(slot, address, EMPTY);
}

/* Writes only what was used, so that untouched pages stay free. */
void block_table_clear(void) {
    table.first_freed = 0;
    for (uint32_t slot = 0; slot < BLOCK_SLOTS; slot++) {
        Address address = table.addresses[slot];
        if (address > FREED) {
            replace(slot, address, EMPTY);
        } else if (address) {
            block_table_reuse(slot);
        }
    }
}
