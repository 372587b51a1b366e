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

/* A place in compiled code that has samples. */
typedef struct {
    CodePc pc;
    bool is_audited;
    Buffer
        frames; /* AttributedFrames, from the innermost to the compiled method, to replace the recorded ones */
} SampledPc;

typedef struct {
    /* For each pc whose code the chunk has, sets `is_audited`, and may change the basis and append frames.
     * False if memory ran out. */
    bool (*attribute)(void *state, const Chunk *chunk, SampledPc *pcs, size_t count);
    void *state;
} Auditor;

typedef struct {
    const Chunk *chunk;
    bool raw; /* change nothing */
    const Type *position_type;
    Buffer positions; /* for each jplumb.CodePosition, in order: where it is, its time and its attribution */
    Interner attributions; /* each is an Attribution, and then AttributedFrames */
    Buffer scratch;

    size_t next; /* in `positions` */
    uint64_t pending_ticks;
    uint32_t pending;
    bool failed;
} Attributor;

typedef struct {
    Basis basis;
    uint32_t unaudited; /* a boolean, 32 bits wide so that the interned struct has no padding */
} Attribution;

CodePc code_pc_read(const Row *position);

/* Works out all of the chunk's attributions. The auditor may be NULL. */
Attributor attributor_open(const Chunk *chunk, const Auditor *auditor, bool raw);

/* Takes a jplumb.CodePosition, and returns the attribution of the sample that follows it. Positions must come
 * in the chunk's order, until attributor_rewind. */
uint32_t attributor_note_position(Attributor *attributor, Cursor body);
void attributor_rewind(Attributor *attributor);

/* The attribution of the sample at `ticks`. It is 0, which means exact, if no position came before it. */
static inline uint32_t attributor_take(Attributor *attributor, uint64_t ticks) {
    uint32_t attribution = ticks == attributor->pending_ticks ? attributor->pending : 0;
    attributor->pending = 0;
    return attribution;
}

static inline Attribution attributor_get(const Attributor *attributor, uint32_t number) {
    return number ? *INTERNED_START(&attributor->attributions, Attribution, number)
                  : (Attribution){BASIS_EXACT, false};
}

/* Like chunk_constant, for a stack with the attribution applied. Valid until the next call. */
Cursor attributor_stack(Attributor *attributor, const Type *type, uint64_t key, uint32_t attribution);

/* Whether attributor_stack could differ from the recorded one. */
bool attributor_changes_stack(const Attributor *attributor, uint32_t attribution);

/* Frees it. False if memory ran out at any time. */
bool attributor_finish(Attributor *attributor);
