/* The addresses of the sampled blocks that have not been freed. Hooks add and remove them, with no lock.
 *
 * An address has a home, and lies in one of the slots that follow it. Each home counts its addresses, so nearly
 * every free of an unsampled block ends after reading one byte.
 *
 * Each block has a number. A free empties the slot at once, as the address is often used again, and puts the
 * number on a list. Only the writer thread gives a number back, so no free is lost however full the rings are.
 */
#pragma once

#include <stdatomic.h>

#include "arch/arch.h"

enum { BLOCK_NUMBERS = 16384, NO_BLOCK_NUMBER = BLOCK_NUMBERS, BLOCK_HOME_BITS = 16 };

/* Global, so that the test below can be inlined into the hooks. */
extern _Atomic uint8_t block_counts[1 << BLOCK_HOME_BITS] __attribute__((visibility("hidden")));

/* A slot has room for 48 bits of an address, so only those count. */
static inline size_t block_home(Address address) {
    return address * (UINT64_C(0x9e3779b97f4b) << 16) >> (64 - BLOCK_HOME_BITS);
}

static inline bool block_table_may_have(Address address) {
    return atomic_load_explicit(&block_counts[block_home(address)], memory_order_relaxed);
}

/* Call between producer_enter and producer_leave. NO_BLOCK_NUMBER if there is no room. */
uint32_t block_table_add(Address address);

/* Call before the memory is given back, or another thread could get the same address first. The range is for
 * mappings, whose tracked addresses are on page boundaries. Both return whether they found any. */
bool block_table_free(Address address);
bool block_table_free_range(Address start, size_t size);

/* The rest is for the writer thread, or for when there is no recording. */

/* Visits each block that was freed since the last call. */
void block_table_take_freed(void (*visit)(uint32_t number, void *state), void *state);

/* For a block that was visited as freed: the clock_now time of that, and giving its number back. */
uint64_t block_table_freed_at(uint32_t number);
void block_table_reuse(uint32_t number);

/* Stops tracking a block, and gives its number back. False if it has been freed, and so will be visited. */
bool block_table_forget(uint32_t number, Address address);

void block_table_clear(void);
