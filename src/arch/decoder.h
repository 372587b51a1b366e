/* Decodes machine code. One file implements this for each processor. */
#pragma once

#include "base/buffer.h"

typedef enum {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to its target, or on */
    FLOW_JUMP,
    FLOW_STOP, /* to nowhere that is known */
} FlowKind;

typedef struct {
    int64_t target; /* an offset, which may be outside the code */
    uint8_t size;   /* at least 1, even if the bytes are no instruction */
    uint8_t flow;
    bool is_array_access; /* it reads or writes an array's element, by the look of its address */
} DecodedInstruction;

typedef struct Decoder Decoder;

/* NULL if memory ran out. */
Decoder *decoder_open(void);
void decoder_close(Decoder *decoder);

/* The instruction at an offset within the code. Appends its assembly text, unless `text` is NULL. */
DecodedInstruction decoder_decode(Decoder *decoder, Text code, size_t offset, Buffer *text);
