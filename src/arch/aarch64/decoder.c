/* Control flow is read from the encoding, as Capstone lacks the newer instructions. It only gives the text. */
#include "arch/aarch64/instructions.h"
#include "arch/decoders.h"

static A64 instruction_at(Text code, size_t offset) {
    A64 instruction;
    memcpy(&instruction, code.data + offset, sizeof instruction);
    return instruction;
}

/* An element's address is a base plus an index, either in the access or by an `add` shortly before. x27 is the
 * base of compressed pointers, so with it the index is an object. */
static bool is_array_access(Text code, size_t offset) {
    enum { HEAP_BASE = 27, FARTHEST_ADD = 12 * A64_SIZE };
    A64 access = instruction_at(code, offset);
    if ((access & 0x3b200c00) == 0x38200800) {
        return a64_rn(access) != HEAP_BASE;
    }
    for (size_t at = offset; a64_access(access).count && at >= A64_SIZE && offset - at < FARTHEST_ADD;) {
        A64 earlier = instruction_at(code, at -= A64_SIZE);
        if (a64_writes(earlier, a64_rn(access))) {
            return earlier >> 24 == 0x8b && a64_rn(earlier) != HEAP_BASE && a64_rn(access) != A64_SP;
        }
    }
    return false;
}

static DecodedInstruction decode_common(Text code, size_t offset) {
    static const uint8_t flows[] = {
        [A64_NO_BRANCH] = FLOW_NEXT, [A64_CALL] = FLOW_CALL,          [A64_INDIRECT_CALL] = FLOW_CALL,
        [A64_JUMP] = FLOW_JUMP,      [A64_INDIRECT_JUMP] = FLOW_JUMP, [A64_CONDITIONAL] = FLOW_BRANCH,
        [A64_RETURN] = FLOW_STOP,    [A64_TRAP] = FLOW_STOP};
    if (code.size - offset < A64_SIZE) {
        return (DecodedInstruction){.size = 1, .flow = FLOW_STOP};
    }
    A64 instruction = instruction_at(code, offset);
    A64Branch branch = a64_branch(instruction);
    bool has_target = branch.flow == A64_JUMP || branch.flow == A64_CONDITIONAL;
    return (DecodedInstruction){has_target ? (int64_t)offset + branch.distance : -1, A64_SIZE,
                                flows[branch.flow], is_array_access(code, offset)};
}

static DecodedInstruction decode(Disassembler *disassembler, Text code, size_t offset, Buffer *text) {
    if (text && disassembler_read(disassembler, code, offset)) {
        disassembler_print(disassembler, text);
    } else if (text && code.size - offset >= A64_SIZE) {
        buffer_printf(text, "(unknown) %08x", instruction_at(code, offset));
    }
    return decode_common(code, offset);
}

const InstructionSet aarch64_instructions = {"aarch64", CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, decode,
                                             decode_common};
