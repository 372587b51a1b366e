#include "base/bytecode.h"

/* Each instruction's length, by opcode, sixteen to a line. It is 0 for the switches and `wide`, whose lengths
 * vary. */
static const char lengths[] = "1111111111111111"
                              "2323322222111111"
                              "1111111111111111"
                              "1111112222211111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111311111111111"
                              "1111111113333333"
                              "3333333332001111"
                              "1133333335532311"
                              "3311043355";

static int64_t operand(Text code, size_t at, size_t width) {
    int64_t value = bytecode_at(code, at) < 0x80 ? 0 : -1;
    for (size_t i = 0; i < width; i++) {
        value = value * 256 + bytecode_at(code, at + i);
    }
    return value;
}

size_t bytecode_length(Text code, size_t bci) {
    enum { IINC = 132 };
    uint8_t opcode = bytecode_at(code, bci);
    size_t table = (bci + 4) / 4 * 4;
    int64_t length = opcode < sizeof lengths - 1 ? lengths[opcode] - '0' : 0;
    if (opcode == OP_TABLESWITCH) {
        int64_t cases = operand(code, table + 8, 4) - operand(code, table + 4, 4) + 1;
        length = (int64_t)(table - bci) + 12 + 4 * cases;
    } else if (opcode == OP_LOOKUPSWITCH) {
        length = (int64_t)(table - bci) + 8 + 8 * operand(code, table + 4, 4);
    } else if (opcode == OP_WIDE) {
        length = bytecode_at(code, bci + 1) == IINC ? 6 : 4;
    }
    return length > 0 && bci + (size_t)length <= code.size ? (size_t)length : 0;
}

int64_t bytecode_target(Text code, size_t bci) {
    uint8_t opcode = bytecode_at(code, bci);
    bool is_near =
        (opcode >= OP_FIRST_IF && opcode <= OP_GOTO) || opcode == OP_IFNULL || opcode == OP_IFNONNULL;
    return is_near || opcode == OP_GOTO_W ? (int64_t)bci + operand(code, bci + 1, is_near ? 2 : 4) : -1;
}
