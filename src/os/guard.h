/* Guarded loads: loads from addresses that may be unmapped, such as stacks, the JVM's metadata, and libraries
 * that are being unloaded. What can't be read comes out as 0, and all loads are safe in a signal handler.
 *
 * Any library may install its own handler for SIGSEGV and SIGBUS at any time, so a load must not rely on
 * recovering from a fault. It reads a page directly only if guard_table lists that page. There are two ways for
 * a page to get listed:
 *
 *   Permanent memory, such as the code cache, is listed when it is first read.
 *
 *   Any other page is listed once a system call has shown that it can be read, and only while our fault
 *   handler is installed. That handler covers a page that is unmapped after it was listed.
 *
 * Loads come in batches, such as one stack walk. Each batch begins by checking who handles the two signals.
 * Once another library does, the table is emptied, and from then on all but permanent memory is copied by a
 * system call, in blocks that are cached until the batch ends. We never reinstall our handler. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "arch/arch.h"

/* Puts our fault handler in front of the present one, if that is in the same library as `host`. It passes on
 * every fault but those of our loads. With a host of 0, or before this call, loads are copied by system call.
 * Later calls do nothing. */
void guard_install(Address host);

/* Declares memory that is never unmapped, from `start` to wherever `*end` is at the time. One caller at a
 * time. */
void guard_add_permanent(Address start, const volatile Address *end);

/* The same for the library that holds an address. */
void guard_add_permanent_library(Address inside);

/* Begins a new batch. Within a batch, a load may return a cached copy of what an earlier one read. In our
 * signal handler, this is the only call that is needed. */
void guard_refresh(void);

/* Drops the batch's cached copies, without the system calls that guard_refresh makes. Call it between reading
 * something and checking that it has not changed: like guard_refresh, guard_begin and guard_end, it also keeps
 * the processor from making a later load before an earlier one. */
void guard_forget_copies(void);

/* Outside the signal handler, a batch goes between these two, which may nest. Loads work outside any batch too,
 * but each that needs a copy then costs a system call. */
void guard_begin(void);
void guard_end(void);

/* Whether our fault handler is missing or displaced, so that loads will always be copied by system call. */
bool guard_is_slow(void);

void guard_copy(void *to, Address from, size_t size);

/* Copies a C string, cut to fit. */
void guard_copy_string(char *to, Address from, size_t capacity);

/* A direct-mapped table of readable pages. An entry covers 32 consecutive pages, and is `high bits of their
 * address << 32 | a bit for each`. It is global so that loads can be inlined. */
enum { GUARD_PAGE = SMALLEST_PAGE, GUARD_ENTRY_SPAN = 32 * GUARD_PAGE, GUARD_ENTRIES = 8192 };
extern _Atomic uint64_t guard_table[GUARD_ENTRIES] __attribute__((visibility("hidden")));

static inline bool guard_lists(Address address, size_t size) {
    uint64_t entry =
        atomic_load_explicit(&guard_table[address / GUARD_ENTRY_SPAN % GUARD_ENTRIES], memory_order_relaxed);
    return entry >> 32 == address / GUARD_ENTRY_SPAN / GUARD_ENTRIES &&
           (entry >> address / GUARD_PAGE % 32 & 1) && address % GUARD_PAGE <= GUARD_PAGE - size;
}

__attribute__((cold)) Address guard_load_unlisted(Address address, size_t size);

#define DEFINE_GUARDED_LOAD(name, Type, instruction)                                                           \
    static inline Type name(Address address) {                                                                 \
        Address value;                                                                                         \
        if (!guard_lists(address, sizeof(Type))) {                                                             \
            return (Type)guard_load_unlisted(address, sizeof(Type));                                           \
        }                                                                                                      \
        GUARDED_LOAD(instruction, value, address);                                                             \
        return (Type)value;                                                                                    \
    }

DEFINE_GUARDED_LOAD(load_u8, uint8_t, LOAD_8)
DEFINE_GUARDED_LOAD(load_u16, uint16_t, LOAD_16)
DEFINE_GUARDED_LOAD(load_u32, uint32_t, LOAD_32)
DEFINE_GUARDED_LOAD(load_i32, int32_t, LOAD_32)
DEFINE_GUARDED_LOAD(load_word, Address, LOAD_64)

/* Spares a system call when a value is plainly no pointer to a word. */
static inline bool could_be_pointer(Address value) {
    return value >= 0x10000 && value % WORD == 0 && value >> ADDRESS_BITS == 0;
}

/* The pointer at an offset in an object; 0 if either is no pointer, so that calls can be chained. */
static inline Address load_pointer(Address object, size_t offset) {
    Address value = could_be_pointer(object) ? load_word(object + offset) : 0;
    return could_be_pointer(value) ? value : 0;
}
