/* Which inlined methods a sample in one of our own chunks is charged to, and how sure that is.
 *
 * The recorder writes a position just before each sample whose innermost Java frame is compiled. An auditor, if
 * there is one, has the last word on it. Frames in doubt give way to the compiled method, which is known. */
#pragma once

#include "jfr/row.h"
#include "profile/confidence.h"

typedef struct {
    uint32_t compile_id, offset;
    bool in_call; /* the offset is a return address; else the thread was interrupted there */
    Basis basis;
} CodePc;

typedef struct {
    uint64_t method; /* a key in the chunk */
    uint32_t line, bci;
} AttributedFrame;

typedef struct {
    void *(*open)(const Chunk *chunk); /* NULL if memory ran out */
    /* False if the chunk lacks the code. Else it may change the spot's basis, and append BlamedFrames, from the
     * innermost to the compiled method, to replace those that were recorded. */
    bool (*attribute)(void *audit, CodePc *pc, Buffer *frames);
    bool (*close)(void *audit); /* false if memory ran out meanwhile */
} Auditor;

/* Set the first three and zero the rest. */
typedef struct {
    const Chunk *chunk;
    const Auditor *auditor; /* may be NULL */
    bool raw;               /* change nothing */

    void *audit;
    Table known;           /* from a spot's hash to its verdict */
    Interner attributions; /* each is a Attribution, and then BlamedFrames */
    Buffer scratch;
    uint64_t pending_ticks;
    uint32_t pending;
    bool failed;
} Attributor;

typedef struct {
    Basis basis;
    uint32_t unaudited; /* a truth value, as wide as this so that there is no padding */
} Attribution;

#define CODE_POSITION_EVENT "jplumb.CodePosition"

CodePc code_pc_read(const Row *position);

/* Judges a position, for the sample that follows it. Returns the verdict's number. */
uint32_t attributor_note_position(Attributor *attributor, const Row *position);

/* The verdict on the sample at hand; 0, which is an exact one, if it had no position. */
uint32_t attributor_take(Attributor *attributor, uint64_t ticks);

Attribution attributor_get(const Attributor *attributor, uint32_t number);

/* Like chunk_constant, for a stack as the verdict has it. Valid until the next call. */
Cursor attributor_stack(Attributor *attributor, const Type *type, uint64_t key, uint32_t attribution);

/* Whether attributor_stack could differ from the recorded one. */
bool attributor_changes_stack(const Attributor *attributor, uint32_t attribution);

/* False if memory ran out at any time. */
bool attributor_finish(Attributor *attributor);
