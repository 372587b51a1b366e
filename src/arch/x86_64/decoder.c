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

/* The form of each opcode that compiled Java is mostly made of:
 *   .  none of these          m  a ModRM operand       o  no operand                     j, J  a branch
 *   g  see group_form         b  that and a byte       i  a byte                         k, K  a jump
 *   l  lea, nop               d  that and 4 bytes      w  4 bytes; q: or 8 with REX.W    c, s  a call, a stop
 */
/* clang-format off */
static const char plain_forms[] = "mmmmiw..mmmmiw.." "mmmmiw..mmmmiw.." "mmmmiw..mmmmiw.." "mmmmiw..mmmmiw.."
                                  "................" "oooooooooooooooo" "...m....wdib...." "jjjjjjjjjjjjjjjj"
                                  "bd.bmmmmmmmm.l.." "o.......oo......" "........iw......" "iiiiiiiiqqqqqqqq"
                                  "bb.s..gg.o..s..." "mmmm............" "........cK.k...." "....s.gg.......g";
static const char forms_after_0f[] = "................" "...............g" "................" "................"
                                     "mmmmmmmmmmmmmmmm" "................" "................" "................"
                                     "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...............m" "......mm......mm"
                                     "................" "................" "................" "................";
/* clang-format on */

/* For the opcodes that the ModRM byte completes. */
static char group_form(uint8_t opcode, uint8_t modrm) {
    const char *forms = opcode == 0xc6   ? "b......."
                        : opcode == 0xc7 ? "d......."
                        : opcode == 0xf6 ? "b.mmmmmm"
                        : opcode == 0xf7 ? "d.mmmmmm"
                        : opcode == 0xff ? "mm....m."
                                         : "l.......";
    return forms[modrm >> 3 & 7];
}

/* Capstone takes twenty times as long, as it prints whatever it decodes. Leaves the size 0 for an instruction
 * of any other form. */
static DecodedInstruction decode_common(Text code, size_t offset) {
    enum { WIDE = 8, HIGH_INDEX = 2, HIGH_BASE = 1, LONGEST = 15 };
    DecodedInstruction decoded = {.target = -1};
    if (code.size - offset < LONGEST) {
        return decoded;
    }
    const uint8_t *start = (const uint8_t *)code.data + offset, *at = start;
    uint8_t rex = *at >> 4 == 4 ? *at++ : 0, opcode = *at++;
    char form = *(opcode == 0x0f ? &forms_after_0f[opcode = *at++] : &plain_forms[opcode]);
    form = (char)(form == 'g' ? group_form(opcode, *at) : form);
    bool has_operand = form == 'm' || form == 'b' || form == 'd' || form == 'l';
    if (has_operand && *at >> 6 != 3 && (*at & 7) == 4) {
        bool has_index = (at[1] >> 3 & 7) != 4 || rex & HIGH_INDEX;
        /* R12 is the base of compressed pointers, so with it the index is an object. */
        decoded.is_array_access = form != 'l' && has_index && !((at[1] & 7) == 4 && rex & HIGH_BASE);
        form = (char)(has_index || at[1] == 0x24 ? form : '.');
    }
    if (form == 'l' && *at >> 6 == 3) {
        return decoded;
    }
    at += has_operand ? operand_size((Text){(const char *)at, 2}) : 0;
    int32_t distance = *at < 0x80 ? *at : *at - 0x100;
    switch (form) {
    case 'm':
    case 'l':
    case 'o': break;
    case 'b':
    case 'i': at++; break;
    case 'd':
    case 'w': at += 4; break;
    case 'q': at += rex & WIDE ? 8 : 4; break;
    case 's': decoded.flow = FLOW_STOP; break;
    case 'c':
        decoded.flow = FLOW_CALL;
        at += 4;
        break;
    case 'J':
    case 'K': memcpy(&distance, at, sizeof distance); at += 3; /* fall through */
    case 'j':
    case 'k':
        decoded.flow = form == 'j' || form == 'J' ? FLOW_BRANCH : FLOW_JUMP;
        decoded.target = (int64_t)offset + (++at - start) + distance;
        break;
    default: return decoded;
    }
    decoded.size = (uint8_t)(at - start);
    return decoded;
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

const InstructionSet x86_64_instructions = {"x86_64", CS_ARCH_X86, CS_MODE_64, decode, decode_common};
