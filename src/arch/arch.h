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
 *                   It can be several files.
 *   jni_wrappers.c  for jni_wrappers.h: functions that forward any native method's call. It may include base/.
 *   detours.c       for detours.h: functions that jump on to another, with their caller's return address.
 *   decoder.c       for decoders.h: disassembly, which only the command's audit links. Every processor's is
 *                   compiled on each, so it may include only base/.
 *
 * machine.h defines:
 *
 *   PROCESSOR_NAME  the subfolder's name, which recordings give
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
 *   LARGEST_SIGNAL_FRAME
 *                   the most that the kernel pushes to deliver a signal
 *   BREAKPOINT_LENGTH, BREAKPOINTS_CAN_SIGNAL
 *                   perf's bp_len for a breakpoint on an instruction, and whether a thread gets past one that
 *                   has sent it a signal
 *   KEEPS_STORES_IN_ORDER
 *                   whether other threads see a thread's plain stores in the order in which it made them
 *   SYSTEM_CALL_RENAMEAT2, CODE_BEFORE_SYSTEM_CALL
 *                   a call's number, and how many bytes overwritten_value_in_code needs
 *   OVERWRITTEN_BY_RESULT(number, first_argument)
 *                   whichever of the two a system call's result takes the register of
 *   INTEGER_ARGUMENT_REGISTERS
 *                   how many of a C function's integer arguments are in registers
 *   RELOCATION_ADDRESS, RELOCATION_GOT, RELOCATION_PLT
 *                   the ELF relocations that put a function's address into data, the GOT and the PLT's table
 *   DWARF_FP, DWARF_SP, DWARF_PC
 *                   the numbers of those registers in unwind tables
 *   FRAME_LINK_WORDS, C1_STUB_ARGUMENT_WORDS, ENTRY_BARRIER_WORDS, and the slots of HotSpot's frames
 *                   see frames.h
 *
 * Everything in this header is safe in a signal handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

typedef uintptr_t Address;

#define WORD sizeof(Address)

_Static_assert(WORD == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "jplumb needs 64 bits, little-endian");

/* Follows the instruction at label 1 in inline assembly. It lists that instruction for os/fault_handler.c,
 * which resumes at this place if it faults. */
#define GUARD_ENTRY "2: .pushsection jplumb_guards, \"a\"\n.balign 4\n.long 1b - ., 2b - .\n.popsection"

/* Where a value of an interrupted thread is. */
typedef struct {
    enum { VALUE_UNKNOWN, VALUE_CONSTANT, VALUE_IN_REGISTER, VALUE_ON_STACK } kind;
    long where; /* the value itself, an index into CONTEXT_REGISTERS, or an offset from sp */
} ValuePlace;

/* The kernel's struct sigaction, which differs from the C library's. */
typedef struct {
    uintptr_t handler, flags, restorer;
    uint64_t mask;
} KernelAction;

#include PROCESSOR_HEADER

/* Makes no call into the C library, and leaves errno alone. A failure is a negative errno. It must always be
 * inlined, since a child of clone shares its parent's stack. */
static inline long bare_system_call_of_6(long number, long first, long second, long third, long fourth,
                                         long fifth, long sixth);

#define bare_system_call(number, first, second, third, fourth)                                                 \
    bare_system_call_of_6(number, first, second, third, fourth, 0, 0)

/* Calls the function on another stack, whose top is aligned to 16. */
static inline void call_on_stack(void *top, void (*function)(void *), void *argument);

/* The registers at this point of the calling function, to unwind from while that function is still running. It
 * must always be inlined. */
static inline FrameRegs current_position(void);

/* These five are for os/restart.c. */

/* Whether the thread may have just come back from a system call with this result. */
static inline bool context_has_returned(const ucontext_t *context, long result);

/* If a system call ends this code: where the value that its result has overwritten can still be found. */
static inline ValuePlace overwritten_value_in_code(const uint8_t code[CODE_BEFORE_SYSTEM_CALL]);

static inline long system_call_number(const ucontext_t *context, long overwritten);

/* Sets the registers so that the call is made again. */
static inline void context_repeat_system_call(ucontext_t *context, long overwritten);

/* Where the return address is in a function that has no frame. */
static inline ValuePlace leaf_return_address(void);

/* These four are for the unwinding of native frames. */

/* The return address, if it is still in a register; else 0. */
static inline Address link_register(FrameRegs frame);

/* A return address without the signature that some processors add. */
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
