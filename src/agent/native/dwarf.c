#include "agent/native/dwarf.h"

enum { LONGEST_LEB128 = 10, LONGEST_EXPRESSION = 64, STACK_DEPTH = 8 };

enum {
    OP_DEREF = 0x06,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_REG0 = 0x50,
    OP_BREG0 = 0x70,
    OP_REGX = 0x90,
};

static uint64_t leb128(Address *at, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 7 * LONGEST_LEB128; shift += 7) {
        uint8_t byte = load_u8((*at)++);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
        }
    }
    return value;
}

uint64_t dwarf_unsigned(Address *at) {
    return leb128(at, false);
}

int64_t dwarf_signed(Address *at) {
    return (int64_t)leb128(at, true);
}

uint64_t dwarf_fixed(Address *at, size_t size) {
    Address from = *at;
    *at += size;
    return size == 1   ? load_u8(from)
           : size == 2 ? load_u16(from)
           : size == 4 ? load_u32(from)
                       : load_word(from);
}

Address dwarf_pointer(Address *at, uint8_t encoding) {
    enum {
        ULEB = 1,
        U16 = 2,
        U32 = 3,
        SLEB = 9,
        S16 = 10,
        S32 = 11,
        FORMAT = 0x0f,
        BASE = 0x70,
        FROM_HERE = 0x10
    };
    Address base = (encoding & BASE) == FROM_HERE ? *at : 0;
    switch (encoding & FORMAT) {
    case ULEB: return base + dwarf_unsigned(at);
    case SLEB: return base + (Address)dwarf_signed(at);
    case U16: return base + dwarf_fixed(at, 2);
    case S16: return base + (Address)(int16_t)dwarf_fixed(at, 2);
    case U32: return base + dwarf_fixed(at, 4);
    case S32: return base + (Address)(int32_t)dwarf_fixed(at, 4);
    default: return base + dwarf_fixed(at, WORD);
    }
}

bool dwarf_register(FrameRegs frame, uint64_t number, Address *value) {
    *value = number == DWARF_SP ? frame.sp : number == DWARF_FP ? frame.fp : frame.pc;
    return number == DWARF_SP || number == DWARF_FP || number == DWARF_PC;
}

static bool combine(uint8_t operation, Address *left, Address right) {
    switch (operation) {
    case OP_AND: *left &= right; return true;
    case OP_MINUS: *left -= right; return true;
    case OP_PLUS: *left += right; return true;
    case OP_SHL: *left <<= right & 63; return true;
    case OP_GE: *left = *left >= right; return true;
    default: return false;
    }
}

bool dwarf_evaluate(Address at, FrameRegs frame, Address first, Address *result) {
    Address stack[STACK_DEPTH] = {first};
    size_t top = 0;
    uint64_t length = dwarf_unsigned(&at);
    bool valid = length <= LONGEST_EXPRESSION;
    for (Address end = at + length; valid && at < end;) {
        uint8_t operation = load_u8(at++);
        bool has_room = top + 1 < STACK_DEPTH;
        if (operation >= OP_LIT0 && operation < OP_REG0 && has_room) {
            stack[++top] = operation - OP_LIT0;
        } else if (operation >= OP_BREG0 && operation < OP_REGX && has_room) {
            valid = dwarf_register(frame, operation - OP_BREG0, &stack[++top]);
            stack[top] += (Address)dwarf_signed(&at);
        } else if (operation == OP_DEREF) {
            stack[top] = load_word(stack[top]);
        } else if (operation == OP_PLUS_UCONST) {
            stack[top] += dwarf_unsigned(&at);
        } else if ((valid = top > 0)) {
            top--;
            valid = combine(operation, &stack[top], stack[top + 1]);
        }
    }
    *result = stack[top];
    return valid;
}
