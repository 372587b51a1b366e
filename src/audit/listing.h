/* One nmethod: its instructions, its control flow, and the compiler's record for each instruction. Instructions
 * and loops are numbered from 1, and 0 is none. Item 0 of each array exists, and is all zeros. */
#pragma once

#include "arch/decoder.h"
#include "audit/inline_tree.h"
#include "profile/confidence.h"

enum { C2_LEVEL = 4 };

/* An anchor is an instruction whose place is certain, because the JVM itself depends on it. */
typedef enum {
    ANCHOR_NONE,
    ANCHOR_CALL,
    ANCHOR_POLL,
    ANCHOR_CHECK, /* a branch to a slow path */
    ANCHOR_TRAP,  /* a branch to an uncommon trap, or another call that never returns */
    ANCHOR_FAULT, /* an implicit null check */
} AnchorKind;

typedef struct {
    uint32_t offset;
    uint32_t next, target;  /* the instructions reached by falling through, and by a branch */
    uint32_t rank;          /* in reverse postorder: only a back edge leads to a lower or equal rank */
    uint32_t loop;          /* the innermost */
    uint32_t record;        /* the first whose offset is at or after its end */
    uint32_t place;         /* of an anchor */
    uint32_t before, after; /* the nearest other anchors along the control flow */
    uint32_t callee;        /* in `callees` */
    uint8_t flow, anchor;
    bool is_array_access, is_target, calls_java;
} Instruction;

/* A PcDesc. It describes the code from the previous record up to `offset`. */
typedef struct {
    uint32_t offset, place;
    bool safepoint;
} DebugRecord;

typedef struct {
    uint32_t head, parent;
    uint32_t depth, size; /* `size` counts instructions, without those of child loops */
    bool has_children;

    /* For audit/loops.c. */
    bool is_anchored, is_matched;
    uint32_t match; /* the place of the matching bytecode loop */
} Loop;

typedef struct {
    uint32_t compile_id, level, osr_entry;
    Processor processor;
    Basis basis; /* of its records */
    Buffer bytes;
    Text code; /* a view of `bytes` */
    InlineTree tree;
    Interner callees;
    Buffer instructions, records, loops;
    Buffer by_block;    /* uint32_t: the instruction that contains each sixteenth byte */
    Buffer order;       /* uint32_t: the instruction of each rank */
    Buffer null_checks; /* PackedPair: an instruction, and where control goes if it faults */
} Listing;

/* Decodes a jplumb.CompiledCode event. False if it is unusable. Free the listing even then. */
bool listing_read(Listing *listing, Catalog *catalog, Decoder *decoder, const Row *event);
void listing_free(Listing *listing);

/* The instruction that contains an offset. For the end of the code, it is one past the last. */
uint32_t listing_find(const Listing *listing, uint64_t offset);

/* The instruction that a sample at this offset is attributed to, or 0. */
uint32_t listing_sampled(const Listing *listing, uint32_t offset, bool in_call);

/* Whether an instruction is in a loop, or in one of its children. */
bool listing_loop_contains(const Listing *listing, uint32_t loop, uint32_t instruction);

static inline uint32_t listing_count(const Listing *listing) {
    return (uint32_t)BUFFER_COUNT(&listing->instructions, Instruction) - 2; /* one more marks the end */
}

static inline Instruction *listing_at(const Listing *listing, uint32_t number) {
    return BUFFER_ITEMS(&listing->instructions, Instruction) + number;
}

static inline const DebugRecord *listing_record(const Listing *listing, uint32_t number) {
    return BUFFER_ITEMS(&listing->records, DebugRecord) + number;
}

/* Whether a record that is not at a safepoint ends exactly with the instruction. */
static inline bool listing_has_own_record(const Listing *listing, uint32_t number) {
    const DebugRecord *record = listing_record(listing, listing_at(listing, number)->record);
    return record->place && !record->safepoint && record->offset == listing_at(listing, number + 1)->offset;
}

static inline uint32_t listing_loop_count(const Listing *listing) {
    return (uint32_t)BUFFER_COUNT(&listing->loops, Loop) - 1;
}

static inline Loop *listing_loop(const Listing *listing, uint32_t number) {
    return BUFFER_ITEMS(&listing->loops, Loop) + number;
}
