/* The inline part of the arm64 port. arch/arch.h documents each name, and alone includes this file. */
#pragma once

#include "arch/aarch64/instructions.h"

#define PROCESSOR_NAME "aarch64"

typedef struct {
    Address pc, sp, fp;
    Address lr; /* only in a frame that was interrupted */
} FrameRegs;

enum {
    SMALLEST_PAGE = 4096,
    ADDRESS_BITS = 52,
    LARGEST_SIGNAL_FRAME = 16 * 1024, /* with the widest SVE registers */
    BREAKPOINT_LENGTH = A64_SIZE,
    /* The kernel steps past a breakpoint, but that step is spent in the signal's handler. */
    BREAKPOINTS_CAN_SIGNAL = false,
    KEEPS_STORES_IN_ORDER = false,
    INTEGER_ARGUMENT_REGISTERS = 8,
    FRAME_LINK_WORDS = 2, /* x29 and x30 */
    C1_STUB_ARGUMENT_WORDS = 2,
    ENTRY_BARRIER_WORDS = 0,
    ENTRY_FRAME_WRAPPER_SLOT = -8,
    INTERPRETER_LOCALS_SLOT = -8,
    MIRROR_SLOT_WORDS = 2, /* with its padding */
};

#define GUARDED_LOAD(instruction, value, address)                                                              \
    __asm__ volatile("mov %0, xzr\n1: " instruction "\n" GUARD_ENTRY : "=&r"(value) : "r"(address))

#define GUARDED_COPY(to, from, size)                                                                           \
    __asm__ volatile("cbz %2, 2f\n"                                                                            \
                     "1: ldrb w9, [%1], #1\n"                                                                  \
                     "strb w9, [%0], #1\n"                                                                     \
                     "sub %2, %2, #1\n"                                                                        \
                     "cbnz %2, 1b\n" GUARD_ENTRY                                                               \
                     : "+r"(to), "+r"(from), "+r"(size)                                                        \
                     :                                                                                         \
                     : "x9", "memory")

#define LOAD_8 "ldrb %w0, [%1]"
#define LOAD_16 "ldrh %w0, [%1]"
#define LOAD_32 "ldr %w0, [%1]"
#define LOAD_64 "ldr %0, [%1]"

typedef unsigned long long Register;

/* After the address of a fault come x0 to x30, sp and pc. */
#define CONTEXT_REGISTERS(context) ((Register *)(void *)&(context)->uc_mcontext + 1)
#define CONTEXT_REGISTER_COUNT 33
#define CONTEXT_PC(context) ((context)->uc_mcontext.pc)
#define CONTEXT_SP(context) ((context)->uc_mcontext.sp)
#define CONTEXT_THIRD_ARGUMENT(context) ((context)->uc_mcontext.regs[2])

static inline bool context_has_returned(const ucontext_t *context, long result) {
    return (long)context->uc_mcontext.regs[0] == result;
}

enum { CODE_BEFORE_SYSTEM_CALL = 9 * A64_SIZE };

#define OVERWRITTEN_BY_RESULT(number, first_argument) (first_argument)

/* Where the first argument came from, if the last instruction that wrote x0 shows that, and it is still there.
 */
static inline ValuePlace overwritten_value_in_code(const uint8_t code[CODE_BEFORE_SYSTEM_CALL]) {
    A64 instructions[CODE_BEFORE_SYSTEM_CALL / A64_SIZE];
    memcpy(instructions, code, sizeof instructions);
    size_t call = sizeof instructions / A64_SIZE - 1, setter = call;
    int64_t change;
    do {
        if (instructions[call] != A64_SVC || setter-- == 0 || a64_branch(instructions[setter]).flow ||
            a64_moves_sp(instructions[setter], &change) || a64_access(instructions[setter]).base_change ||
            (a64_access(instructions[setter]).count && !a64_access(instructions[setter]).is_load)) {
            return (ValuePlace){.kind = VALUE_UNKNOWN};
        }
    } while (!a64_writes(instructions[setter], 0));
    A64Access access = a64_access(instructions[setter]);
    uint64_t constant = 0;
    unsigned from;
    if (access.count && access.size >= sizeof(int) && a64_rn(instructions[setter]) == A64_SP) {
        return (ValuePlace){VALUE_ON_STACK, access.offset + (access.registers[0] == 0 ? 0 : access.size)};
    }
    if (a64_moves_constant(instructions[setter], false, &constant)) {
        return (ValuePlace){VALUE_CONSTANT, (long)constant};
    }
    bool is_kept = a64_copies_register(instructions[setter], &from) && from != 0 && from != A64_SP;
    for (size_t i = setter + 1; is_kept && i < call; i++) {
        is_kept = !a64_writes(instructions[i], from);
    }
    return (ValuePlace){is_kept ? VALUE_IN_REGISTER : VALUE_UNKNOWN, from};
}

static inline long system_call_number(const ucontext_t *context, long overwritten) {
    (void)overwritten;
    return (long)context->uc_mcontext.regs[8];
}

static inline void context_repeat_system_call(ucontext_t *context, long overwritten) {
    context->uc_mcontext.regs[0] = (Register)overwritten;
    context->uc_mcontext.pc -= A64_SIZE;
}

static inline ValuePlace leaf_return_address(void) {
    return (ValuePlace){VALUE_IN_REGISTER, A64_LR};
}

enum { DWARF_FP = A64_FP, DWARF_SP = A64_SP, DWARF_PC = 32 };

static inline Address link_register(FrameRegs frame) {
    return frame.lr;
}

/* The hint is xpaclri, which does nothing on a processor without pointer authentication. */
static inline Address strip_return_address(Address pc) {
    register Address lr __asm__("x30") = pc;
    __asm__("hint #7" : "+r"(lr));
    return lr;
}

/* Both say whether the return address is signed, and we strip every one. */
static inline bool dwarf_can_skip(uint8_t operation) {
    enum { NEGATE_RA_STATE_WITH_PC = 0x2c, NEGATE_RA_STATE = 0x2d };
    return operation == NEGATE_RA_STATE || operation == NEGATE_RA_STATE_WITH_PC;
}

static inline Address signal_frame_context(FrameRegs trampoline) {
    return trampoline.sp + sizeof(siginfo_t);
}

/* The remap bits are inverted, and the address is always above all of them. */
enum { ZGC_REMAP_SHIFT = 12 };

static inline unsigned zgc_remap_bits(Address reference) {
    return ~reference >> ZGC_REMAP_SHIFT & 0xf;
}

static inline unsigned zgc_address_shift(unsigned remap_bit) {
    (void)remap_bit;
    return ZGC_REMAP_SHIFT + 4;
}

__attribute__((always_inline)) static inline long
bare_system_call_of_6(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    register long x4 __asm__("x4") = fifth, x5 __asm__("x5") = sixth;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

/* The headers of glibc 2.17 lack it. */
enum { SYSTEM_CALL_RENAMEAT2 = 276 };

static inline void call_on_stack(void *top, void (*function)(void *), void *argument) {
    register void *x0 __asm__("x0") = argument, *x1 __asm__("x1") = top;
    register void (*x2)(void *) __asm__("x2") = function;
    __asm__ volatile("mov x19, sp\n"
                     "mov sp, x1\n"
                     "blr x2\n"
                     "mov sp, x19"
                     : "+r"(x0), "+r"(x1), "+r"(x2)
                     :
                     : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                       "x16", "x17", "x18", "x19", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8",
                       "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21",
                       "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
}

enum { RELOCATION_ADDRESS = 257, RELOCATION_GOT = 1025, RELOCATION_PLT = 1026 };

__attribute__((always_inline)) static inline FrameRegs current_position(void) {
    register Address pc __asm__("x9"), sp __asm__("x10"), fp __asm__("x11"), lr __asm__("x12");
    __asm__ volatile("mov %3, x30\nmov %2, x29\nmov %1, sp\nadr %0, ."
                     : "=r"(pc), "=r"(sp), "=r"(fp), "=r"(lr));
    return (FrameRegs){pc, sp, fp, lr};
}
