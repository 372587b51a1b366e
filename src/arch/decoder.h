/* Disassembles machine code, for the audit. It decodes the code of every processor, whichever it runs on. */
#pragma once

#include "base/buffer.h"

typedef enum {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* conditional: to its target, or to the next instruction */
    FLOW_JUMP,
    FLOW_STOP, /* a return, a trap or bytes that can't be decoded: no successor is known */
} FlowKind;

typedef struct {
    int64_t target;       /* an offset, which may be outside the code */
    uint8_t size;         /* at least 1, even if the bytes are no instruction */
    uint8_t flow;         /* a FlowKind */
    bool is_array_access; /* its operand has an index register, as an array element's address does */
} DecodedInstruction;

typedef struct Decoder Decoder;

typedef int Processor;
enum { UNKNOWN_PROCESSOR = -1 };

/* By the name that a recording has for it. */
Processor decoder_find_processor(Text name);

/* NULL if memory ran out. */
Decoder *decoder_open(void);
void decoder_close(Decoder *decoder);

/* The instruction at an offset within the code. Appends its assembly text, unless `text` is NULL. Threads may
 * call this at once. */
DecodedInstruction decoder_decode(Decoder *decoder, Processor processor, Text code, size_t offset,
                                  Buffer *text);
