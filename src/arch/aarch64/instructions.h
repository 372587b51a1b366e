/* What an A64 instruction does, as far as frames and control flow need it. It includes only the C library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t A64;

/* Register 31 is sp in some places of an instruction, and zero in the others. */
enum { A64_SIZE = sizeof(A64), A64_FP = 29, A64_LR = 30, A64_SP = 31 };

#define A64_RET 0xd65f03c0u
#define A64_SVC 0xd4000001u
#define A64_PUSH_LINK 0xa9bf7bfdu /* stp x29, x30, [sp, #-16]! */
#define A64_POP_LINK 0xa8c17bfdu  /* ldp x29, x30, [sp], #16 */

static inline unsigned a64_bits(A64 instruction, unsigned lowest, unsigned count) {
    return instruction >> lowest & ((1u << count) - 1);
}

static inline int64_t a64_signed_bits(A64 instruction, unsigned lowest, unsigned count) {
    int64_t sign = INT64_C(1) << (count - 1);
    return ((int64_t)a64_bits(instruction, lowest, count) ^ sign) - sign;
}

/* The registers that most instructions write, and read first and second. */
static inline unsigned a64_rd(A64 instruction) {
    return a64_bits(instruction, 0, 5);
}

static inline unsigned a64_rn(A64 instruction) {
    return a64_bits(instruction, 5, 5);
}

static inline unsigned a64_rm(A64 instruction) {
    return a64_bits(instruction, 16, 5);
}

typedef enum {
    A64_NO_BRANCH,
    A64_CALL,
    A64_INDIRECT_CALL,
    A64_JUMP,
    A64_INDIRECT_JUMP,
    A64_CONDITIONAL,
    A64_RETURN,
    A64_TRAP, /* or data */
} A64Flow;

typedef struct {
    A64Flow flow;
    int64_t distance; /* to a direct target, in bytes */
} A64Branch;

static inline A64Branch a64_branch(A64 instruction) {
    if ((instruction & 0x7c000000) == 0x14000000) { /* b and bl */
        return (A64Branch){instruction >> 31 ? A64_CALL : A64_JUMP,
                           a64_signed_bits(instruction, 0, 26) * A64_SIZE};
    }
    if (instruction >> 24 == 0x54 || (instruction & 0x7e000000) == 0x34000000) { /* b.cond, cbz and cbnz */
        return (A64Branch){A64_CONDITIONAL, a64_signed_bits(instruction, 5, 19) * A64_SIZE};
    }
    if ((instruction & 0x7e000000) == 0x36000000) { /* tbz and tbnz */
        return (A64Branch){A64_CONDITIONAL, a64_signed_bits(instruction, 5, 14) * A64_SIZE};
    }
    if ((instruction & 0xfe1f0000) == 0xd61f0000) { /* br, blr and ret, with or without authentication */
        unsigned kind = a64_bits(instruction, 21, 2);
        return (A64Branch){.flow = kind == 0 ? A64_INDIRECT_JUMP : kind == 1 ? A64_INDIRECT_CALL : A64_RETURN};
    }
    bool is_trap = (instruction >> 24 == 0xd4 && instruction != A64_SVC) || instruction >> 16 == 0;
    return (A64Branch){.flow = is_trap ? A64_TRAP : A64_NO_BRANCH};
}

static inline bool a64_is_call(A64 instruction) {
    A64Flow flow = a64_branch(instruction).flow;
    return flow == A64_CALL || flow == A64_INDIRECT_CALL;
}

/* `add` or `sub` of a constant to a 64-bit register, which may be sp. A `mov` from or to sp is one. */
static inline bool a64_adds_constant(A64 instruction, int64_t *constant) {
    *constant = (int64_t)a64_bits(instruction, 10, 12) << 12 * a64_bits(instruction, 22, 1);
    *constant = a64_bits(instruction, 30, 1) ? -*constant : *constant;
    return (instruction & 0xbf800000) == 0x91000000;
}

/* `mov` or `sxtw` from one general register to another. */
static inline bool a64_copies_register(A64 instruction, unsigned *from) {
    bool extends = (instruction & 0xfffffc00) == 0x93407c00;
    *from = extends ? a64_rn(instruction) : a64_rm(instruction);
    return extends || (instruction & 0x7fe0ffe0) == 0x2a0003e0;
}

/* `movz`, or with `keeps` `movk`. */
static inline bool a64_moves_constant(A64 instruction, bool keeps, uint64_t *value) {
    unsigned shift = 16 * a64_bits(instruction, 21, 2);
    bool does = (instruction & 0x7f800000) == (keeps ? 0x72800000 : 0x52800000);
    if (does) {
        *value = (keeps ? *value & ~(UINT64_C(0xffff) << shift) : 0) | (uint64_t)a64_bits(instruction, 5, 16)
                                                                           << shift;
    }
    return does;
}

/* A load or store at a constant offset from the register a64_rn. */
typedef struct {
    unsigned count;        /* of registers: 1 or 2, or 0 if the instruction is no such access */
    unsigned registers[2]; /* whole words apart, if `is_general` and `size` is 8 */
    unsigned size;         /* of each, in bytes */
    bool is_load, is_general;
    int64_t offset, base_change;
} A64Access;

static inline A64Access a64_access(A64 instruction) {
    enum { PAIR_AFTER = 1, PAIR_BEFORE = 3, SINGLE_AFTER = 1, SINGLE_BEFORE = 3 };
    A64Access access = {.registers = {a64_rd(instruction), a64_bits(instruction, 10, 5)},
                        .is_load = a64_bits(instruction, 22, 1),
                        .is_general = !a64_bits(instruction, 26, 1)};
    unsigned width = instruction >> 30;
    if ((instruction & 0x3a000000) == 0x28000000) {
        unsigned mode = a64_bits(instruction, 23, 2);
        access.count = 2;
        access.size = 4u << (access.is_general ? width >> 1 : width);
        int64_t offset = a64_signed_bits(instruction, 15, 7) * access.size;
        access.offset = mode == PAIR_AFTER ? 0 : offset;
        access.base_change = mode == PAIR_AFTER || mode == PAIR_BEFORE ? offset : 0;
    } else if ((instruction & 0x3b000000) == 0x39000000 || (instruction & 0x3b200000) == 0x38000000) {
        bool is_scaled = a64_bits(instruction, 24, 1), is_wide = a64_bits(instruction, 23, 1);
        unsigned mode = is_scaled ? 0 : a64_bits(instruction, 10, 2);
        access.count = 1;
        access.size = is_wide && !access.is_general ? 16 : 1u << width;
        access.is_load |= is_wide && access.is_general; /* one that extends the sign */
        int64_t offset = is_scaled ? (int64_t)a64_bits(instruction, 10, 12) * access.size
                                   : a64_signed_bits(instruction, 12, 9);
        access.offset = mode == SINGLE_AFTER ? 0 : offset;
        access.base_change = mode == SINGLE_AFTER || mode == SINGLE_BEFORE ? offset : 0;
    }
    return access;
}

/* Whether it moves sp, and if so by how many bytes: 0 where the instruction alone does not tell. */
static inline bool a64_moves_sp(A64 instruction, int64_t *change) {
    A64Access access = a64_access(instruction);
    bool from_sp = a64_rn(instruction) == A64_SP, to_sp = a64_rd(instruction) == A64_SP;
    if (a64_adds_constant(instruction, change)) {
        *change = from_sp && to_sp ? *change : 0;
        return to_sp;
    }
    *change = from_sp ? access.base_change : 0;
    if ((instruction & 0xbf800000) == 0x0c800000 && from_sp) { /* ld1 or st1 of vectors, and a step past them */
        static const uint8_t counts[16] = {[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
        int64_t size = a64_bits(instruction, 30, 1) ? 16 : 8;
        *change = a64_rm(instruction) == A64_SP ? counts[a64_bits(instruction, 12, 4)] * size : 0;
        return true;
    }
    bool adds_register = (instruction & 0xbfe00000) == 0x8b200000,
         masks = (instruction & 0xff800000) == 0x92000000;
    bool adds_vectors = (instruction & 0xffa0f800) == 0x04205000;
    return *change || (to_sp && (adds_register || masks || adds_vectors));
}

/* Whether it may write that general register, other than by a call or as the base of an access. */
static inline bool a64_writes(A64 instruction, unsigned number) {
    A64Access access = a64_access(instruction);
    if (access.count) {
        return access.is_load && access.is_general &&
               (access.registers[0] == number || (access.count == 2 && access.registers[1] == number));
    }
    bool is_arithmetic = a64_bits(instruction, 26, 3) == 4 || a64_bits(instruction, 25, 3) == 5;
    bool is_other_access = (instruction & 0x0e000000) == 0x08000000;
    bool is_from_vector = (instruction & 0x5f20fc00) == 0x1e200000 || (instruction & 0xbfe0ec00) == 0x0e002c00;
    bool is_from_system = instruction >> 21 == 0x6a9;
    return (is_arithmetic || is_other_access || is_from_vector || is_from_system) &&
           a64_rd(instruction) == number;
}
