/* The encodings of .eh_frame, read from memory with guarded loads. Safe in a signal handler. */
#pragma once

#include <stdbool.h>

#include "os/guard.h"

uint64_t dwarf_unsigned(Address *at);
int64_t dwarf_signed(Address *at);

/* Reads a little-endian number of 1, 2, 4 or 8 bytes. */
uint64_t dwarf_fixed(Address *at, size_t size);

/* Reads a pointer in one of the DW_EH_PE encodings. */
Address dwarf_pointer(Address *at, uint8_t encoding);

/* False for a register that a FrameRegs lacks. */
bool dwarf_register(FrameRegs frame, uint64_t number, Address *value);

/* Evaluates the length-prefixed expression at `at`, starting with `first` on its stack.
 * Knows the operations of PLT entries, signal trampolines and functions that realign their stack. */
bool dwarf_evaluate(Address at, FrameRegs frame, Address first, Address *result);
