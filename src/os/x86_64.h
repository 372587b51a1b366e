/* What src/os needs from the processor. The build names this file as PROCESSOR_HEADER. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

/* Loads into `value`, and notes in the guard table where to go on if the load faults, which leaves 0. */
#define GUARDED_LOAD(instruction, value, address)                                                              \
    __asm__ volatile("xorl %k0, %k0\n"                                                                         \
                     "1: " instruction "\n"                                                                    \
                     "2: .pushsection jplumb_guards, \"a\"\n"                                                  \
                     ".balign 4\n"                                                                             \
                     ".long 1b - ., 2b - .\n"                                                                  \
                     ".popsection"                                                                             \
                     : "=&r"(value)                                                                            \
                     : "r"(address)                                                                            \
                     : "cc")

#define LOAD_8 "movzbl (%1), %k0"
#define LOAD_16 "movzwl (%1), %k0"
#define LOAD_32 "movl (%1), %k0"
#define LOAD_64 "movq (%1), %0"

#define CONTEXT_PC(context) ((context)->uc_mcontext.gregs[REG_RIP])

/* The numbers that unwind tables give the stack and frame pointers. */
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16 };
