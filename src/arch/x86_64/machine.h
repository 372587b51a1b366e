/* The inline part of the x86-64 port. arch/arch.h documents each name, and alone includes this file. */
#pragma once

#define PROCESSOR_NAME "x86_64"

typedef struct {
    Address pc, sp, fp;
} FrameRegs;

enum {
    SMALLEST_PAGE = 4096,
    ADDRESS_BITS = 56,                /* with five levels of page tables */
    LARGEST_SIGNAL_FRAME = 12 * 1024, /* with the AMX registers */
    BREAKPOINT_LENGTH = sizeof(long),
    BREAKPOINTS_CAN_SIGNAL = true,
    KEEPS_STORES_IN_ORDER = true,
    INTEGER_ARGUMENT_REGISTERS = 6,
    FRAME_LINK_WORDS = 2, /* the return address and rbp */
    C1_STUB_ARGUMENT_WORDS = 2,
    ENTRY_BARRIER_WORDS = 1,
    ENTRY_FRAME_WRAPPER_SLOT = -6,
    INTERPRETER_LOCALS_SLOT = -7,
    MIRROR_SLOT_WORDS = 1,
};

#define GUARDED_LOAD(instruction, value, address)                                                              \
    __asm__ volatile("xorl %k0, %k0\n1: " instruction "\n" GUARD_ENTRY : "=&r"(value) : "r"(address) : "cc")

#define GUARDED_COPY(to, from, size)                                                                           \
    __asm__ volatile("1: rep movsb\n" GUARD_ENTRY : "+D"(to), "+S"(from), "+c"(size) : : "memory")

#define LOAD_8 "movzbl (%1), %k0"
#define LOAD_16 "movzwl (%1), %k0"
#define LOAD_32 "movl (%1), %k0"
#define LOAD_64 "movq (%1), %0"

typedef greg_t Register;

#define CONTEXT_REGISTERS(context) ((context)->uc_mcontext.gregs)
#define CONTEXT_REGISTER_COUNT NGREG
#define CONTEXT_PC(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define CONTEXT_SP(context) ((context)->uc_mcontext.gregs[REG_RSP])
#define CONTEXT_THIRD_ARGUMENT(context) ((context)->uc_mcontext.gregs[REG_RDX])

/* `syscall` leaves the next pc in rcx. */
static inline bool context_has_returned(const ucontext_t *context, long result) {
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RAX] == result && registers[REG_RCX] == registers[REG_RIP];
}

enum { CODE_BEFORE_SYSTEM_CALL = 12 };

#define OVERWRITTEN_BY_RESULT(number, first_argument) (number)

/* The number is set by `mov $N, %eax` or
 * `xor %eax, %eax`, at most one load of an argument from the stack, and `syscall`. */
static inline ValuePlace overwritten_value_in_code(const uint8_t code[CODE_BEFORE_SYSTEM_CALL]) {
    const uint8_t *call = code + CODE_BEFORE_SYSTEM_CALL - 2;
    bool loads_edi = call[-4] == 0x8b && call[-3] == 0x7c && call[-2] == 0x24;
    const uint8_t *move = call - 5 - (loads_edi ? 4 : 0);
    bool has_prefix = move[-1] == 0x41; /* then it is a move to r8d */
    bool clears_eax = call[-2] == 0x31 && call[-1] == 0xc0 && (call[-3] & 0xf0) != 0x40; /* not r8d */
    bool moves_constant = move[0] == 0xb8 && !move[3] && !move[4] && !has_prefix;
    bool is_known = call[0] == 0x0f && call[1] == 0x05 && (moves_constant || clears_eax);
    return (ValuePlace){is_known ? VALUE_CONSTANT : VALUE_UNKNOWN, moves_constant ? move[1] | move[2] << 8 : 0};
}

static inline long system_call_number(const ucontext_t *context, long overwritten) {
    (void)context;
    return overwritten;
}

static inline void context_repeat_system_call(ucontext_t *context, long overwritten) {
    context->uc_mcontext.gregs[REG_RAX] = overwritten;
    context->uc_mcontext.gregs[REG_RIP] -= 2;
}

static inline ValuePlace leaf_return_address(void) {
    return (ValuePlace){VALUE_ON_STACK, 0};
}

enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16 };

/* A call pushes its return address, unsigned. */
static inline Address link_register(FrameRegs frame) {
    (void)frame;
    return 0;
}

static inline Address strip_return_address(Address pc) {
    return pc;
}

static inline bool dwarf_can_skip(uint8_t operation) {
    (void)operation;
    return false;
}

static inline Address signal_frame_context(FrameRegs trampoline) {
    return trampoline.sp;
}

/* The address begins just above whichever remap bit is set. */
enum { ZGC_REMAP_SHIFT = 12 };

static inline unsigned zgc_remap_bits(Address reference) {
    return reference >> ZGC_REMAP_SHIFT & 0xf;
}

static inline unsigned zgc_address_shift(unsigned remap_bit) {
    return ZGC_REMAP_SHIFT + 1 + remap_bit;
}

__attribute__((always_inline)) static inline long
bare_system_call_of_6(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = fifth, r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* The headers of glibc 2.17 lack it. */
enum { SYSTEM_CALL_RENAMEAT2 = 316 };

static inline void call_on_stack(void *top, void (*function)(void *), void *argument) {
    __asm__ volatile("movq %%rsp, %%rbx\n"
                     "movq %0, %%rsp\n"
                     "call *%1\n"
                     "movq %%rbx, %%rsp"
                     : "+S"(top), "+d"(function), "+D"(argument)
                     :
                     : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
                       "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
                       "xmm15", "cc", "memory");
}

enum { RELOCATION_ADDRESS = 1, RELOCATION_GOT = 6, RELOCATION_PLT = 7 };

__attribute__((always_inline)) static inline FrameRegs current_position(void) {
    FrameRegs at;
    __asm__ volatile("movq %%rbp, %2\nmovq %%rsp, %1\nleaq 0(%%rip), %0"
                     : "=a"(at.pc), "=c"(at.sp), "=d"(at.fp));
    return at;
}
