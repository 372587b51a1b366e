/* Decides which inlined methods a sample in one of our own chunks is attributed to, and how sure that is.
 *
 * The agent writes a jplumb.CodePosition just before each sample whose innermost Java frame is compiled. The
 * command supplies an Auditor (src/audit/), which may replace the recorded frames. Inlined frames that remain
 * in doubt are dropped, leaving the compiled method, which is always known. */
#pragma once

#include "jfr/row.h"
#include "profile/confidence.h"

typedef struct {
    uint64_t method; /* a key in the chunk */
    uint32_t line, bci;
} AttributedFrame;

typedef struct {
    void *(*open)(const Chunk *chunk); /* NULL if memory ran out */
    /* Returns false if the chunk lacks the code. Otherwise it may change `pc->basis`, and may append
     * AttributedFrames, from the innermost to the compiled method, to replace those that were recorded. */
    bool (*attribute)(void *audit, CodePc *pc, Buffer *frames);
    bool (*close)(void *audit); /* false if memory ran out meanwhile */
} Auditor;

/* The caller sets `chunk`, `auditor` and `raw`. The other fields start as zero. */
typedef struct {
    const Chunk *chunk;
    const Auditor *auditor; /* may be NULL */
    bool raw;               /* change nothing */

    void *audit;
    Table known;           /* from a CodePc's hash to its attribution's number */
    Interner attributions; /* each is a Attribution, and then BlamedFrames */
    Buffer scratch;
    uint64_t pending_ticks;
    uint32_t pending;
    bool failed;
} Attributor;

typedef struct {
    Basis basis;
    uint32_t unaudited; /* a boolean, 32 bits wide so that the interned struct has no padding */
} Attribution;

CodePc code_pc_read(const Row *position);

/* Works out the attribution for the sample that follows this event. Returns its number. */
uint32_t attributor_note_position(Attributor *attributor, const Row *position);

/* The attribution of the sample at `ticks`. It is 0, which means exact, if no position came before it. */
uint32_t attributor_take(Attributor *attributor, uint64_t ticks);

Attribution attributor_get(const Attributor *attributor, uint32_t number);

/* Like chunk_constant, for a stack with the attribution applied. Valid until the next call. */
Cursor attributor_stack(Attributor *attributor, const Type *type, uint64_t key, uint32_t attribution);

/* Whether attributor_stack could differ from the recorded one. */
bool attributor_changes_stack(const Attributor *attributor, uint32_t attribution);

/* False if memory ran out at any time. */
bool attributor_finish(Attributor *attributor);
