#include <pthread.h>

#include "arch/decoders.h"
#include "base/error.h"
#include "base/memory.h"

static const InstructionSet *const sets[] = {&x86_64_instructions, &aarch64_instructions};

/* Global, because Capstone fills static tables on first use. */
static pthread_mutex_t capstone_lock = PTHREAD_MUTEX_INITIALIZER;

struct Decoder {
    Disassembler disassemblers[COUNT_OF(sets)];
};

Processor decoder_find_processor(Text name) {
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        if (text_is(name, sets[i]->processor)) {
            return (Processor)i;
        }
    }
    return UNKNOWN_PROCESSOR;
}

Decoder *decoder_open(void) {
    Decoder *decoder = memory_allocate(sizeof *decoder);
    for (size_t i = 0; decoder && i < COUNT_OF(sets); i++) {
        Disassembler *each = &decoder->disassemblers[i];
        if (cs_open(sets[i]->architecture, sets[i]->mode, &each->handle) != CS_ERR_OK ||
            cs_option(each->handle, CS_OPT_DETAIL, CS_OPT_ON) != CS_ERR_OK ||
            !(each->instruction = cs_malloc(each->handle))) {
            decoder_close(decoder);
            return NULL;
        }
    }
    return decoder;
}

void decoder_close(Decoder *decoder) {
    for (size_t i = 0; decoder && i < COUNT_OF(sets); i++) {
        Disassembler *each = &decoder->disassemblers[i];
        if (each->instruction) {
            cs_free(each->instruction, 1);
        }
        if (each->handle) {
            cs_close(&each->handle);
        }
    }
    memory_free(decoder, sizeof *decoder);
}

DecodedInstruction decoder_decode(Decoder *decoder, Processor processor, Text code, size_t offset,
                                  Buffer *text) {
    DecodedInstruction decoded = sets[processor]->decode_common(code, offset);
    if (text || !decoded.size) {
        pthread_mutex_lock(&capstone_lock);
        decoded = sets[processor]->decode(&decoder->disassemblers[processor], code, offset, text);
        pthread_mutex_unlock(&capstone_lock);
    }
    return decoded;
}
