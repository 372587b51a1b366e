/* A method's bytecode, and the methods that it calls. What is read may be stale or garbage: check tags
 * afterwards. */
#pragma once

#include "agent/hotspot/layout.h"
#include "base/buffer.h"

/* Call once, after code_init. False if the interpreter has a private opcode that we don't know. */
bool bytecodes_init(void);

/* Overwrites `code` with the method's bytecode, with HotSpot's rewritten opcodes, such as fast_agetfield,
 * turned back into the standard ones. Operands that name a constant stay as HotSpot has rewritten them. */
void bytecodes_read(Address method, Buffer *code);

/* Takes a standard or a rewritten opcode. This and the functions below are safe in a signal handler. */
bool bytecodes_is_call(uint8_t opcode);

/* The method that the call at `bci` names, which a subclass may override. 0 if that is not known. */
Address bytecodes_callee(Address method, Text code, size_t bci);

size_t method_code_size(Address method);
bool method_has_run(Address method);

/* Whether the compilers may replace it with an intrinsic. */
bool method_is_intrinsic(Address method);
