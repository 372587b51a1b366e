/* All that is particular to a processor. This folder declares the interface, and a subfolder that is named as
 * `uname -m` names the processor implements it. CMake picks the subfolder. No other code may name a register,
 * match an instruction or hold a processor's assembly.
 *
 * A port is a new subfolder with these files:
 *
 *   machine.h       for arch.h: the inline functions that are declared below, and the constants, types and
 *                   macros that are listed here. It includes only the C library, as os/ is built on it.
 *   frames.c        for frames.h: the frames that HotSpot builds, and the instructions that build them. It may
 *                   include base/ and os/guard.h.
 *   jni_wrappers.c  for jni_wrappers.h: functions that forward any native method's call. It may include base/.
 *   decoder.c       for decoder.h: disassembly, which only the command's audit links. It may include base/.
 *
 * machine.h defines:
 *
 *   FrameRegs       a struct with at least `pc`, `sp` and `fp`. Other members are the port's own, and are 0 in
 *                   a FrameRegs that other code has made.
 *   Register, CONTEXT_PC(context), CONTEXT_SP(context), CONTEXT_THIRD_ARGUMENT(context)
 *                   the type of a register in a ucontext_t, and three of them as lvalues
 *   CONTEXT_REGISTERS(context), CONTEXT_REGISTER_COUNT
 *                   all general registers as an array, for the tests that corrupt them
 *   GUARDED_LOAD(instruction, value, address), with LOAD_8, LOAD_16, LOAD_32 and LOAD_64
 *                   one zero-extending load, marked with GUARD_ENTRY. A fault leaves 0 in `value`.
 *   GUARDED_COPY(to, from, size)
 *                   a copy, marked likewise. A fault leaves `to` and `size` at the part that was not copied.
 *   SMALLEST_PAGE, ADDRESS_BITS
 *                   the smallest page that a kernel may use, and the most bits that a user address may have
 *   LARGEST_SIGNAL_FRAME, KernelAction
 *                   the most that the kernel pushes to deliver a signal, and its struct sigaction
 *   BREAKPOINT_LENGTH
 *                   perf's bp_len for a breakpoint on an instruction
 *   SYSTEM_CALL_RENAMEAT2, CODE_BEFORE_SYSTEM_CALL
 *                   a call's number, and how many bytes system_call_number needs
 *   DWARF_FP, DWARF_SP, DWARF_PC
 *                   the numbers of those registers in unwind tables
 *   FRAME_LINK_WORDS, C1_STUB_ARGUMENT_WORDS, ENTRY_BARRIER_WORDS
 *                   see frames.h
 *
 * Everything in this header is safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

typedef uintptr_t Address;

#define WORD sizeof(Address)

_Static_assert(WORD == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "jplumb needs 64 bits, little-endian");

/* Follows the instruction at label 1 in inline assembly. It lists that instruction for os/fault_handler.c,
 * which resumes at this place if it faults. */
#define GUARD_ENTRY "2: .pushsection jplumb_guards, \"a\"\n.balign 4\n.long 1b - ., 2b - .\n.popsection"

#include PROCESSOR_HEADER

/* Makes no call into the C library, and leaves errno alone. A failure is a negative errno. It must always be
 * inlined, since a child of clone shares its parent's stack. */
static inline long bare_system_call(long number, long first, long second, long third, long fourth);

/* Calls the function on another stack, whose top is aligned to 16. */
static inline void call_on_stack(void *top, void (*function)(void *), void *argument);

/* These four are for os/restart.c. */

/* Whether the thread has just come back from a system call with this result. */
static inline bool context_has_returned(const ucontext_t *context, long result);

/* The number of the system call that ends this code, or -1 if the code does not show it. */
static inline long system_call_number(const uint8_t code[CODE_BEFORE_SYSTEM_CALL]);

/* Sets the registers so that the call is made again. Where the result has overwritten an argument that can't be
 * recovered, it does nothing. */
static inline void context_repeat_system_call(ucontext_t *context, long number);

/* Where the return address is stored, if the interrupted function has no frame. */
static inline Address context_return_address_slot(const ucontext_t *context);

/* These four are for the unwinding of native frames. */

/* The return address, if it is still in a register; else 0. */
static inline Address link_register(FrameRegs frame);

/* A return address from a native frame, without the signature that some processors add. */
static inline Address strip_return_address(Address pc);

/* Whether a DW_CFA operation is the processor's own, has no operand, and can be skipped. */
static inline bool dwarf_can_skip(uint8_t operation);

/* The ucontext_t in the kernel's signal frame, given the registers of the signal trampoline. */
static inline Address signal_frame_context(FrameRegs trampoline);

/* These two are for generational ZGC, whose references have a different form on each processor. */

/* The four remap bits of a reference, or of ZPointerLoadGoodMask, such that exactly one is set. */
static inline unsigned zgc_remap_bits(Address reference);

/* How far to shift a reference right to get its address, given which of those four bits is set. */
static inline unsigned zgc_address_shift(unsigned remap_bit);
