/* The kernel's function names, from /proc/kallsyms. A zeroed KernelSymbols knows none.
 *
 * There are over a hundred thousand, so addresses are stored as deltas and names are front-coded, which halves
 * their size. A lookup is a linear search, made for a few thousand lookups in all. */
#pragma once

#include "agent/native/symbols.h"

typedef struct {
    Buffer groups, entries;
} KernelSymbols;

/* Work that can't wait the 100 ms that reading takes. It must look up no kernel symbol. A zeroed one is none.
 */
typedef struct {
    void (*run)(void *state);
    void *state;
} UrgentWork;

/* Keeps as many as fit in three quarters of `*budget`, and subtracts that. It runs `work` every few hundred
 * lines, for up to half of the time. */
void kernel_symbols_read(KernelSymbols *symbols, size_t *budget, UrgentWork work);
bool kernel_symbols_name(const KernelSymbols *symbols, Address address, char name[LONGEST_SYMBOL]);
void kernel_symbols_free(KernelSymbols *symbols);
