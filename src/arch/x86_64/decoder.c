#include "arch/decoders.h"

static uint8_t byte_at(Text code, size_t offset) {
    return offset < code.size ? (uint8_t)code.data[offset] : 0;
}

/* The ModRM byte, and the SIB byte and displacement that it calls for. */
static size_t operand_size(Text code) {
    unsigned mode = byte_at(code, 0) >> 6, base = byte_at(code, 0) & 7;
    bool has_sib = mode != 3 && base == 4;
    base = has_sib ? byte_at(code, 1) & 7 : base;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/* Capstone lacks many of the vector instructions that C2 emits, and one wrong length would garble all that
 * follows. Their encoding is regular enough to measure. Returns 0 for any other instruction. */
static size_t vector_size(Text code) {
    enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, ZERO_UPPER = 0x77, LONGEST_PREFIX = 4 };
    uint8_t first = byte_at(code, 0);
    size_t prefix = first == VEX2 ? 2 : first == VEX3 ? 3 : first == EVEX ? LONGEST_PREFIX : 0;
    unsigned map = first == VEX2 ? 1 : byte_at(code, 1) & 7;
    uint8_t opcode = byte_at(code, prefix);
    if (!prefix || prefix >= code.size) {
        return 0;
    }
    if (map == 1 && opcode == ZERO_UPPER) {
        return prefix + 1;
    }
    bool has_immediate = map == 3 || (map == 1 && opcode && strchr("\x70\x71\x72\x73\xc2\xc4\xc5\xc6", opcode));
    size_t size = prefix + 1 + operand_size(text_after(code, prefix + 1)) + has_immediate;
    return size <= code.size ? size : 0;
}

static DecodedInstruction describe(const Disassembler *disassembler) {
    const cs_insn *instruction = disassembler->instruction;
    const cs_x86 *details = &instruction->detail->x86;
    unsigned id = instruction->id;
    DecodedInstruction decoded = {.size = (uint8_t)instruction->size, .target = -1};
    if (cs_insn_group(disassembler->handle, instruction, CS_GRP_CALL)) {
        decoded.flow = FLOW_CALL;
    } else if (cs_insn_group(disassembler->handle, instruction, CS_GRP_JUMP)) {
        decoded.flow = id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
        decoded.target = details->operands[0].type == X86_OP_IMM ? details->operands[0].imm : -1;
    } else if (id == X86_INS_RET || id == X86_INS_HLT || id == X86_INS_INT3 || id == X86_INS_UD2) {
        decoded.flow = FLOW_STOP;
    }
    for (size_t i = 0; i < details->op_count && id != X86_INS_LEA && id != X86_INS_NOP; i++) {
        /* R12 is the base of compressed pointers, so with it the index is an object. */
        const cs_x86_op *operand = &details->operands[i];
        decoded.is_array_access |= operand->type == X86_OP_MEM && operand->mem.index != X86_REG_INVALID &&
                                   operand->mem.base != X86_REG_R12;
    }
    return decoded;
}

static DecodedInstruction decode(Disassembler *disassembler, Text code, size_t offset, Buffer *text) {
    size_t vector = vector_size(text_after(code, offset));
    if (disassembler_read(disassembler, code, offset) &&
        (!vector || vector == disassembler->instruction->size)) {
        if (text) {
            disassembler_print(disassembler, text);
        }
        return describe(disassembler);
    }
    DecodedInstruction unknown = {.size = vector ? (uint8_t)vector : 1, .flow = vector ? FLOW_NEXT : FLOW_STOP};
    for (size_t i = 0; text && i < unknown.size; i++) {
        buffer_printf(text, "%s %02x", i ? "" : vector ? "(vector)" : "(unknown)", byte_at(code, offset + i));
    }
    return unknown;
}

const InstructionSet x86_64_instructions = {"x86_64", CS_ARCH_X86, CS_MODE_64, decode};
