#include "agent/native/eh_frame.h"

enum { LONGEST_PROGRAM = 64 * 1024, SAVED_ROWS = 4 };

/* A frame description entry (FDE), with what it needs from its common information entry (CIE). */
typedef struct {
    Address function;
    Address cie_program, cie_end, program, end;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal;
} Fde;

typedef enum { SAME, UNDEFINED, AT_OFFSET, AT_EXPRESSION, UNSUPPORTED } RegisterRuleKind;

typedef struct {
    RegisterRuleKind kind;
    Address value;
} RegisterRule;

/* How to recover the caller, at one pc. The canonical frame address (CFA) is the caller's sp. */
typedef struct {
    uint64_t cfa_register;
    Address cfa_offset;
    Address cfa_expression; /* overrides the two above */
    RegisterRule fp, return_address;
} CfiRow;

/* The state of the interpreter of call frame instructions. */
typedef struct {
    const Fde *fde;
    Address at, location;
    CfiRow row, initial, saved[SAVED_ROWS];
    unsigned depth;
} CfiProgram;

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE_LOC = 0x40, /* these three hold an operand in their low six bits */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

/* .eh_frame_hdr has a header, then sorted pairs of (function, FDE), each an offset from the section's start. */
static Address find_fde(Address header, Address pc) {
    enum { HEADER_THAT_LINKERS_WRITE = 0x3b031b01, COUNT = 8, PAIRS = 12 };
    if (!header || load_u32(header) != HEADER_THAT_LINKERS_WRITE) {
        return 0;
    }
    size_t low = 0;
    for (size_t high = load_u32(header + COUNT); low < high;) {
        size_t middle = (low + high) / 2;
        if (header + (Address)load_i32(header + PAIRS + 8 * middle) <= pc) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? header + (Address)load_i32(header + PAIRS + 8 * low - 4) : 0;
}

static void read_cie(Address at, Fde *fde) {
    fde->cie_end = at + 4 + load_u32(at);
    Address letters = at + 9; /* after the length, an id and a version */
    at = letters;
    while (load_u8(at++) && at < letters + 8) {
    }
    fde->code_factor = dwarf_unsigned(&at);
    fde->data_factor = dwarf_signed(&at);
    fde->return_register = dwarf_unsigned(&at);
    fde->has_augmentation = load_u8(letters) == 'z';
    uint64_t data_size = fde->has_augmentation ? dwarf_unsigned(&at) : 0;
    fde->cie_program = at + data_size;
    for (size_t i = 0; i < 8 && load_u8(letters + i); i++) {
        switch (load_u8(letters + i)) {
        case 'R': fde->pointer_encoding = load_u8(at++); break;
        case 'P': at++, dwarf_pointer(&at, load_u8(at - 1)); break;
        case 'L': at++; break;
        case 'S': fde->is_signal = true; break;
        default: break;
        }
    }
}

static bool read_fde(Address header, Address pc, Fde *fde) {
    Address entry = find_fde(header, pc);
    if (!entry) {
        return false;
    }
    *fde = (Fde){.end = entry + 4 + load_u32(entry)};
    read_cie(entry + 4 - load_u32(entry + 4), fde);
    Address at = entry + 8;
    fde->function = dwarf_pointer(&at, fde->pointer_encoding);
    Address size = dwarf_pointer(&at, fde->pointer_encoding & 0x0f);
    uint64_t data_size = fde->has_augmentation ? dwarf_unsigned(&at) : 0;
    fde->program = at + data_size;
    return pc - fde->function < size;
}

static RegisterRule *rule_for(CfiRow *row, uint64_t number, const Fde *fde, RegisterRule *ignored) {
    return number == fde->return_register ? &row->return_address : number == DWARF_FP ? &row->fp : ignored;
}

static Address skip_expression(CfiProgram *cfi) {
    Address expression = cfi->at;
    uint64_t length = dwarf_unsigned(&cfi->at);
    cfi->at += length % LONGEST_PROGRAM;
    return expression;
}

static Address factored(CfiProgram *cfi, bool is_signed) {
    Address count = is_signed ? (Address)dwarf_signed(&cfi->at) : dwarf_unsigned(&cfi->at);
    return count * (Address)cfi->fde->data_factor;
}

static bool set_rule(CfiProgram *cfi, uint8_t operation, uint64_t number) {
    RegisterRule ignored = {0};
    RegisterRule *rule = rule_for(&cfi->row, number, cfi->fde, &ignored);
    switch (operation) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED: *rule = (RegisterRule){AT_OFFSET, factored(cfi, false)}; return true;
    case CFA_OFFSET_EXTENDED_SF: *rule = (RegisterRule){AT_OFFSET, factored(cfi, true)}; return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED: *rule = *rule_for(&cfi->initial, number, cfi->fde, &ignored); return true;
    case CFA_UNDEFINED: rule->kind = UNDEFINED; return true;
    case CFA_SAME_VALUE: rule->kind = SAME; return true;
    case CFA_REGISTER: *rule = (RegisterRule){UNSUPPORTED, dwarf_unsigned(&cfi->at)}; return true;
    case CFA_EXPRESSION: *rule = (RegisterRule){AT_EXPRESSION, skip_expression(cfi)}; return true;
    default: return false;
    }
}

static bool execute(CfiProgram *cfi) {
    CfiRow *row = &cfi->row;
    uint64_t code_factor = cfi->fde->code_factor;
    uint8_t byte = load_u8(cfi->at++);
    uint8_t operation = byte < CFA_ADVANCE_LOC ? byte : byte & 0xc0;
    switch (operation) {
    case CFA_NOP: return true;
    case CFA_GNU_ARGS_SIZE: dwarf_unsigned(&cfi->at); return true;
    case CFA_ADVANCE_LOC: cfi->location += (byte & 0x3f) * code_factor; return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        cfi->location += dwarf_fixed(&cfi->at, (size_t)1 << (operation - CFA_ADVANCE_LOC1)) * code_factor;
        return true;
    case CFA_REMEMBER_STATE: cfi->saved[cfi->depth % SAVED_ROWS] = *row; return ++cfi->depth <= SAVED_ROWS;
    case CFA_RESTORE_STATE: *row = cfi->saved[(cfi->depth - 1) % SAVED_ROWS]; return cfi->depth-- > 0;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
        row->cfa_expression = 0;
        row->cfa_register = dwarf_unsigned(&cfi->at);
        if (operation != CFA_DEF_CFA_REGISTER) {
            row->cfa_offset = operation == CFA_DEF_CFA ? dwarf_unsigned(&cfi->at) : factored(cfi, true);
        }
        return true;
    case CFA_DEF_CFA_OFFSET: row->cfa_offset = dwarf_unsigned(&cfi->at); return true;
    case CFA_DEF_CFA_OFFSET_SF: row->cfa_offset = factored(cfi, true); return true;
    case CFA_DEF_CFA_EXPRESSION: row->cfa_expression = skip_expression(cfi); return true;
    case CFA_OFFSET:
    case CFA_RESTORE: return set_rule(cfi, operation, byte & 0x3f);
    default: return dwarf_can_skip(operation) || set_rule(cfi, operation, dwarf_unsigned(&cfi->at));
    }
}

static bool run(CfiProgram *cfi, Address program, Address end, Address pc) {
    bool valid = end - program <= LONGEST_PROGRAM;
    for (cfi->at = program; valid && cfi->at < end && cfi->location <= pc;) {
        valid = execute(cfi);
    }
    return valid;
}

static bool recover(RegisterRule rule, FrameRegs frame, Address cfa, Address *value) {
    Address slot = cfa + rule.value;
    if (rule.kind == AT_EXPRESSION && !dwarf_evaluate(rule.value, frame, cfa, &slot)) {
        return false;
    }
    if (rule.kind == AT_OFFSET || rule.kind == AT_EXPRESSION) {
        *value = load_word(slot);
    }
    return rule.kind != UNSUPPORTED;
}

static bool find_row(Address eh_frame_hdr, Address pc, Fde *fde, CfiProgram *cfi) {
    if (!read_fde(eh_frame_hdr, pc, fde)) {
        return false;
    }
    *cfi = (CfiProgram){.fde = fde, .location = fde->function};
    bool valid = run(cfi, fde->cie_program, fde->cie_end, pc);
    cfi->initial = cfi->row;
    return valid && run(cfi, fde->program, fde->end, pc);
}

Address eh_frame_sp_from_record(Address eh_frame_hdr, Address pc, Address record) {
    Fde fde;
    CfiProgram cfi;
    bool is_known =
        find_row(eh_frame_hdr, pc, &fde, &cfi) && cfi.row.fp.kind == AT_OFFSET && !cfi.row.cfa_expression;
    return !is_known                          ? 0
           : cfi.row.cfa_register == DWARF_SP ? record - cfi.row.fp.value - cfi.row.cfa_offset
                                              : record;
}

UnwindResult eh_frame_unwind(Address eh_frame_hdr, Address pc, FrameRegs *frame) {
    Fde fde;
    CfiProgram cfi;
    bool valid = find_row(eh_frame_hdr, pc, &fde, &cfi);
    if (!valid) {
        return UNWIND_UNKNOWN;
    }
    const CfiRow *row = &cfi.row;
    if (row->return_address.kind == UNDEFINED) {
        return UNWOUND_TO_ROOT;
    }
    FrameRegs caller = {.pc = link_register(*frame), .fp = frame->fp};
    if (row->cfa_expression) {
        valid = dwarf_evaluate(row->cfa_expression, *frame, 0, &caller.sp);
    } else {
        valid = dwarf_register(*frame, row->cfa_register, &caller.sp);
        caller.sp += row->cfa_offset;
    }
    /* A caller lies further up the stack, unless the function has pushed nothing, not even a return address. */
    bool is_above = caller.sp > frame->sp || (caller.sp == frame->sp && link_register(*frame));
    if (!valid || !recover(row->return_address, *frame, caller.sp, &caller.pc) ||
        !recover(row->fp, *frame, caller.sp, &caller.fp) || !caller.pc || (!is_above && !fde.is_signal)) {
        return UNWIND_UNKNOWN;
    }
    caller.pc = strip_return_address(caller.pc);
    *frame = caller;
    return fde.is_signal ? UNWOUND_TO_INTERRUPTED : UNWOUND_TO_CALLER;
}

Address eh_frame_function_start(Address eh_frame_hdr, Address pc) {
    Fde fde;
    return read_fde(eh_frame_hdr, pc, &fde) ? fde.function : 0;
}
