#include "agent/native/eh_frame.h"

enum { LONGEST_PROGRAM = 64 * 1024, SAVED_ROWS = 4 };

/* A frame description entry, with the parts of its common entry that apply to it. */
typedef struct {
    Address function;
    Address common_program, common_end, program, end;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal;
} Description;

typedef enum { SAME, UNDEFINED, AT_OFFSET, AT_EXPRESSION, UNSUPPORTED } RuleKind;

typedef struct {
    RuleKind kind;
    Address value;
} Rule;

/* How to recover the caller, at one pc. The canonical frame address (CFA) is the caller's sp. */
typedef struct {
    uint64_t cfa_register;
    Address cfa_offset;
    Address cfa_expression; /* overrides the two above */
    Rule fp, return_address;
} Row;

typedef struct {
    const Description *description;
    Address at, location;
    Row row, initial, saved[SAVED_ROWS];
    unsigned depth;
} Machine;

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

/* The index is a header, then sorted pairs of (function, entry), as distances from the index. */
static Address find_entry(Address index, Address pc) {
    enum { HEADER_THAT_LINKERS_WRITE = 0x3b031b01, COUNT = 8, PAIRS = 12 };
    if (!index || load_u32(index) != HEADER_THAT_LINKERS_WRITE) {
        return 0;
    }
    size_t low = 0;
    for (size_t high = load_u32(index + COUNT); low < high;) {
        size_t middle = (low + high) / 2;
        if (index + (Address)load_i32(index + PAIRS + 8 * middle) <= pc) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? index + (Address)load_i32(index + PAIRS + 8 * low - 4) : 0;
}

static void read_common_entry(Address at, Description *description) {
    description->common_end = at + 4 + load_u32(at);
    Address letters = at + 9; /* after the length, an id and a version */
    at = letters;
    while (load_u8(at++) && at < letters + 8) {
    }
    description->code_factor = dwarf_unsigned(&at);
    description->data_factor = dwarf_signed(&at);
    description->return_register = dwarf_unsigned(&at);
    description->has_augmentation = load_u8(letters) == 'z';
    uint64_t data_size = description->has_augmentation ? dwarf_unsigned(&at) : 0;
    description->common_program = at + data_size;
    for (size_t i = 0; i < 8 && load_u8(letters + i); i++) {
        switch (load_u8(letters + i)) {
        case 'R': description->pointer_encoding = load_u8(at++); break;
        case 'P': at++, dwarf_pointer(&at, load_u8(at - 1)); break;
        case 'L': at++; break;
        case 'S': description->is_signal = true; break;
        default: break;
        }
    }
}

static bool describe(Address index, Address pc, Description *description) {
    Address entry = find_entry(index, pc);
    if (!entry) {
        return false;
    }
    *description = (Description){.end = entry + 4 + load_u32(entry)};
    read_common_entry(entry + 4 - load_u32(entry + 4), description);
    Address at = entry + 8;
    description->function = dwarf_pointer(&at, description->pointer_encoding);
    Address size = dwarf_pointer(&at, description->pointer_encoding & 0x0f);
    uint64_t data_size = description->has_augmentation ? dwarf_unsigned(&at) : 0;
    description->program = at + data_size;
    return pc - description->function < size;
}

static Rule *rule_for(Row *row, uint64_t number, const Description *description, Rule *ignored) {
    return number == description->return_register ? &row->return_address
           : number == DWARF_FP                   ? &row->fp
                                                  : ignored;
}

static Address skip_expression(Machine *machine) {
    Address expression = machine->at;
    uint64_t length = dwarf_unsigned(&machine->at);
    machine->at += length % LONGEST_PROGRAM;
    return expression;
}

static Address factored(Machine *machine, bool is_signed) {
    Address count = is_signed ? (Address)dwarf_signed(&machine->at) : dwarf_unsigned(&machine->at);
    return count * (Address)machine->description->data_factor;
}

static bool set_rule(Machine *machine, uint8_t operation, uint64_t number) {
    Rule ignored = {0};
    Rule *rule = rule_for(&machine->row, number, machine->description, &ignored);
    switch (operation) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED: *rule = (Rule){AT_OFFSET, factored(machine, false)}; return true;
    case CFA_OFFSET_EXTENDED_SF: *rule = (Rule){AT_OFFSET, factored(machine, true)}; return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        *rule = *rule_for(&machine->initial, number, machine->description, &ignored);
        return true;
    case CFA_UNDEFINED: rule->kind = UNDEFINED; return true;
    case CFA_SAME_VALUE: rule->kind = SAME; return true;
    case CFA_REGISTER: *rule = (Rule){UNSUPPORTED, dwarf_unsigned(&machine->at)}; return true;
    case CFA_EXPRESSION: *rule = (Rule){AT_EXPRESSION, skip_expression(machine)}; return true;
    default: return false;
    }
}

static bool execute(Machine *machine) {
    Row *row = &machine->row;
    uint64_t code_factor = machine->description->code_factor;
    uint8_t byte = load_u8(machine->at++);
    uint8_t operation = byte < CFA_ADVANCE_LOC ? byte : byte & 0xc0;
    switch (operation) {
    case CFA_NOP: return true;
    case CFA_GNU_ARGS_SIZE: dwarf_unsigned(&machine->at); return true;
    case CFA_ADVANCE_LOC: machine->location += (byte & 0x3f) * code_factor; return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location +=
            dwarf_fixed(&machine->at, (size_t)1 << (operation - CFA_ADVANCE_LOC1)) * code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        machine->saved[machine->depth % SAVED_ROWS] = *row;
        return ++machine->depth <= SAVED_ROWS;
    case CFA_RESTORE_STATE:
        *row = machine->saved[(machine->depth - 1) % SAVED_ROWS];
        return machine->depth-- > 0;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
        row->cfa_expression = 0;
        row->cfa_register = dwarf_unsigned(&machine->at);
        if (operation != CFA_DEF_CFA_REGISTER) {
            row->cfa_offset = operation == CFA_DEF_CFA ? dwarf_unsigned(&machine->at) : factored(machine, true);
        }
        return true;
    case CFA_DEF_CFA_OFFSET: row->cfa_offset = dwarf_unsigned(&machine->at); return true;
    case CFA_DEF_CFA_OFFSET_SF: row->cfa_offset = factored(machine, true); return true;
    case CFA_DEF_CFA_EXPRESSION: row->cfa_expression = skip_expression(machine); return true;
    case CFA_OFFSET:
    case CFA_RESTORE: return set_rule(machine, operation, byte & 0x3f);
    default: return dwarf_can_skip(operation) || set_rule(machine, operation, dwarf_unsigned(&machine->at));
    }
}

static bool run(Machine *machine, Address program, Address end, Address pc) {
    bool valid = end - program <= LONGEST_PROGRAM;
    for (machine->at = program; valid && machine->at < end && machine->location <= pc;) {
        valid = execute(machine);
    }
    return valid;
}

static bool recover(Rule rule, Position frame, Address cfa, Address *value) {
    Address slot = cfa + rule.value;
    if (rule.kind == AT_EXPRESSION && !dwarf_evaluate(rule.value, frame, cfa, &slot)) {
        return false;
    }
    if (rule.kind == AT_OFFSET || rule.kind == AT_EXPRESSION) {
        *value = load_word(slot);
    }
    return rule.kind != UNSUPPORTED;
}

Unwound eh_frame_unwind(Address unwind_index, Address pc, Position *frame) {
    Description description;
    if (!describe(unwind_index, pc, &description)) {
        return UNWIND_UNKNOWN;
    }
    Machine machine = {.description = &description, .location = description.function};
    bool valid = run(&machine, description.common_program, description.common_end, pc);
    machine.initial = machine.row;
    if (!valid || !run(&machine, description.program, description.end, pc)) {
        return UNWIND_UNKNOWN;
    }
    const Row *row = &machine.row;
    if (row->return_address.kind == UNDEFINED) {
        return UNWOUND_TO_ROOT;
    }
    Position caller = {.pc = link_register(*frame), .fp = frame->fp};
    if (row->cfa_expression) {
        valid = dwarf_evaluate(row->cfa_expression, *frame, 0, &caller.sp);
    } else {
        valid = dwarf_register(*frame, row->cfa_register, &caller.sp);
        caller.sp += row->cfa_offset;
    }
    /* A caller lies further up the stack, unless the function has pushed nothing, not even a return address. */
    bool is_above = caller.sp > frame->sp || (caller.sp == frame->sp && link_register(*frame));
    if (!valid || !recover(row->return_address, *frame, caller.sp, &caller.pc) ||
        !recover(row->fp, *frame, caller.sp, &caller.fp) || !caller.pc ||
        (!is_above && !description.is_signal)) {
        return UNWIND_UNKNOWN;
    }
    caller.pc = strip_return_address(caller.pc);
    *frame = caller;
    return description.is_signal ? UNWOUND_TO_INTERRUPTED : UNWOUND_TO_CALLER;
}

Address eh_frame_function_start(Address unwind_index, Address pc) {
    Description description;
    return describe(unwind_index, pc, &description) ? description.function : 0;
}
