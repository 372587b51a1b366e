/* Decodes machine code. One file implements this for each processor. */
#pragma once

#include "base/buffer.h"

typedef enum {
    PASSAGE_ON,
    PASSAGE_CALL,
    PASSAGE_BRANCH, /* to its target, or on */
    PASSAGE_JUMP,
    PASSAGE_STOP, /* to nowhere that is known */
} Passage;

typedef struct {
    int64_t target; /* an offset, which may be outside the code */
    uint8_t size;   /* at least 1, even if the bytes are no instruction */
    uint8_t passage;
    bool indexes; /* it reads or writes an array's element, by the look of its address */
} Decoded;

typedef struct Decoder Decoder;

/* NULL if memory ran out. */
Decoder *decoder_open(void);
void decoder_close(Decoder *decoder);

/* The instruction at an offset within the code. Appends its assembly text, unless `text` is NULL. */
Decoded decoder_decode(Decoder *decoder, Text code, size_t offset, Buffer *text);
