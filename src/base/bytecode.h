/* Java's instructions: how long each is, and what kind of work it does. The code need not be valid. */
#pragma once

#include "base/buffer.h"

enum {
    OP_FIRST_ARRAY_LOAD = 46,
    OP_LAST_ARRAY_LOAD = 53,
    OP_FIRST_ARRAY_STORE = 79,
    OP_LAST_ARRAY_STORE = 86,
    OP_FIRST_ARITHMETIC = 96,
    OP_LAST_ARITHMETIC = 152,
    OP_FIRST_IF = 153,
    OP_GOTO = 167,
    OP_TABLESWITCH = 170,
    OP_LOOKUPSWITCH = 171,
    OP_GETSTATIC = 178,
    OP_PUTFIELD = 181,
    OP_INVOKEVIRTUAL = 182,
    OP_INVOKESPECIAL = 183,
    OP_INVOKESTATIC = 184,
    OP_INVOKEINTERFACE = 185,
    OP_INVOKEDYNAMIC = 186,
    OP_NEW = 187,
    OP_WIDE = 196,
    OP_IFNULL = 198,
    OP_IFNONNULL = 199,
    OP_GOTO_W = 200,
};

/* 0 if there is no whole instruction at `bci`. */
size_t bytecode_length(Text code, size_t bci);

/* Where an `if` or a `goto` leads; -1 for any other instruction. */
int64_t bytecode_target(Text code, size_t bci);

/* 0, which is `nop`, outside the code. */
static inline uint8_t bytecode_at(Text code, size_t bci) {
    return bci < code.size ? (uint8_t)code.data[bci] : 0;
}

static inline bool bytecode_is_call(uint8_t opcode) {
    return opcode >= OP_INVOKEVIRTUAL && opcode <= OP_INVOKEDYNAMIC;
}

static inline bool bytecode_is_array_access(uint8_t opcode) {
    return (opcode >= OP_FIRST_ARRAY_LOAD && opcode <= OP_LAST_ARRAY_LOAD) ||
           (opcode >= OP_FIRST_ARRAY_STORE && opcode <= OP_LAST_ARRAY_STORE);
}
