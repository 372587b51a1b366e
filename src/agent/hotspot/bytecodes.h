/* A method's bytecode, and the methods that it calls. What is read may be stale or garbage: check tags
 * afterwards. */
#pragma once

#include "agent/hotspot/layout.h"
#include "base/buffer.h"

/* Overwrites `code`, with the JVM's private opcodes turned back into the standard ones. Operands that name a
 * constant stay as the JVM has rewritten them. */
void bytecodes_read(Address method, Buffer *code);

/* For an opcode as the JVM has it. Safe in a signal handler, as is the rest. */
bool bytecodes_is_call(uint8_t opcode);

/* The method that the call at `bci` names, which a subclass may override. 0 if that is not known. */
Address bytecodes_callee(Address method, Text code, size_t bci);

size_t method_code_size(Address method);
bool method_has_run(Address method);

/* Whether the compilers have code of their own for it. */
bool method_is_intrinsic(Address method);
