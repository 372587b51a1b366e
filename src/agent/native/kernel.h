/* The kernel's function names, from /proc/kallsyms. A zeroed KernelSymbols knows none.
 *
 * There are over a hundred thousand, so addresses are stored as deltas and names are front-coded, which halves
 * their size. A lookup is a linear search, made for a few thousand lookups in all. */
#pragma once

#include "agent/native/symbols.h"

typedef struct {
    Buffer groups, entries;
} KernelSymbols;

/* Keeps as many as fit in three quarters of `*budget`, and subtracts that. */
void kernel_symbols_read(KernelSymbols *symbols, size_t *budget);
bool kernel_symbols_name(const KernelSymbols *symbols, Address address, char name[LONGEST_SYMBOL]);
void kernel_symbols_free(KernelSymbols *symbols);
