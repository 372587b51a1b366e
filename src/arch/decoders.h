/* What decoder.c and each processor's decoder share. */
#pragma once

#include <capstone/capstone.h>

#include "arch/decoder.h"

typedef struct {
    csh handle;
    cs_insn *instruction; /* the last that was read */
} Disassembler;

/* False if Capstone does not know the instruction. */
static inline bool disassembler_read(Disassembler *disassembler, Text code, size_t offset) {
    const uint8_t *bytes = (const uint8_t *)code.data + offset;
    size_t left = code.size - offset;
    uint64_t address = offset;
    return cs_disasm_iter(disassembler->handle, &bytes, &left, &address, disassembler->instruction);
}

static inline void disassembler_print(const Disassembler *disassembler, Buffer *text) {
    const cs_insn *instruction = disassembler->instruction;
    buffer_printf(text, "%s%s%s", instruction->mnemonic, *instruction->op_str ? " " : "", instruction->op_str);
}

typedef struct {
    const char *processor; /* as PROCESSOR_NAME has it */
    cs_arch architecture;
    cs_mode mode;
    DecodedInstruction (*decode)(Disassembler *disassembler, Text code, size_t offset, Buffer *text);
    /* The same without Capstone, and so on many threads at once. The size is 0 if it can't. */
    DecodedInstruction (*decode_common)(Text code, size_t offset);
} InstructionSet;

extern const InstructionSet x86_64_instructions, aarch64_instructions;
