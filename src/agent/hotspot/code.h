/* The code cache: from a pc to the CodeBlob that holds it. A compiled method's blob is an nmethod. All is safe
 * in a signal handler, except code_init and where a comment says otherwise. */
#pragma once

#include "agent/hotspot/layout.h"
#include "arch/frames.h"

typedef enum {
    CODE_OUTSIDE_CACHE, /* outside the code cache */
    CODE_FREED,
    CODE_INTERPRETER,
    CODE_CALL_STUB, /* the return address in the call stub, by which native code calls Java */
    CODE_COMPILED,
    CODE_STUB,
} CodeKind;

typedef struct {
    CodeKind kind;
    Address blob;
} CodeLookup;

/* Call once the VM has initialised. */
bool code_init(Error *error);

CodeLookup code_find(Address pc);

/* The method entry codelet that holds the pc; NULL if the pc is in another part of the interpreter. */
const MethodEntry *code_method_entry(Address pc);

/* Whether the nmethod with that compile id is still at that address. */
bool code_is_compilation(Address nmethod, uint32_t compile_id);

/* The same, and whether the pc lies in it. */
bool code_is_in_compilation(Address pc, Address nmethod, uint32_t compile_id);

/* These visit every blob, which is too slow for a signal handler. */
void code_visit_blobs(void (*visit)(Address blob, void *state), void *state);
void code_visit_compile_ids(void (*visit)(uint32_t compile_id, void *state), void *state);
uint32_t code_latest_compile_id(void);

/* A piece of the interpreter. */
typedef struct {
    Address start, end;
    int32_t opcode; /* negative, unless it runs a bytecode */
    char name[64];
} Codelet;

/* Not for a signal handler. */
void code_visit_codelets(void (*visit)(const Codelet *codelet));

/* The committed part of each CodeHeap, by number from 0. False past the last. */
bool code_heap_range(size_t number, Address *start, Address *end);

/* The most of the code cache that has been in use at once, in bytes. */
size_t code_peak_use(void);

/* Whether it was compiled for on-stack replacement, to be entered in the middle of a loop. */
static inline bool code_is_osr(Address nmethod) {
    return load_i32(nmethod + vm.nmethod.entry_bci) >= 0;
}

/* What the walker needs to tell apart. Only a blob's name says which it is. */
typedef enum {
    BLOB_OTHER,
    BLOB_ADAPTER,       /* between interpreted and compiled code */
    BLOB_SAFEPOINT,     /* the handler of a poll */
    BLOB_CONTINUATIONS, /* the stubs that thaw a virtual thread's frames */
} BlobRole;

BlobRole blob_role(Address blob);

static inline Address blob_code(Address blob) {
    return blob_section(blob, vm.blob.code);
}

/* In bytes, with the return address. 0 if the blob keeps no frame of a fixed size. */
static inline size_t blob_frame_size(Address blob) {
    int32_t words = load_i32(blob + vm.blob.frame_size);
    return words > 0 ? (size_t)words * WORD : 0;
}

/* The first pc after the prologue, or 0 if the blob does not say. */
static inline Address blob_frame_complete(Address blob) {
    int32_t offset = load_int_field(blob, vm.blob.frame_complete);
    return offset < 0 ? 0 : blob_code(blob) + (Address)offset;
}
