/* What the writer gives an Emitter to write events with. For the writer thread alone.
 *
 * Events refer to threads, stacks and classes by keys into the chunk's constant pools. A flush can begin a new
 * chunk, and so make all keys stale. So for each event: make room, then get the keys, then write. */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/writer/code_capture.h"
#include "agent/writer/emitter.h"
#include "agent/writer/ledger.h"
#include "agent/writer/stack_trie.h"
#include "agent/writer/thread_keys.h"
#include "options/kind_set.h"

enum { CACHED_JAVA_THREADS = 256 };

struct EmitContext {
    const Options *options;
    const KindSet *kinds;
    SampleBuffers *buffers;
    Names *names;
    ThreadKeys thread_keys;
    Ledger *ledger;
    CodeCapture *code;
    Buffer *out;     /* for jfr/wire.h to write to */
    uint64_t origin; /* the clock_now time of tick 0 */
    bool (*make_room)(void *writer, bool is_urgent);
    void *writer;

    /* The writer fills in the fields above; these start as zero. */
    const BoundEmitter *emitter_of[KIND_COUNT]; /* NULL for a kind that is off */
    uint64_t flushes;                           /* keys are stale once this has changed */
    uint64_t snapshot_ticks;                    /* of the last snapshot, which every dump includes */
    StackTrie stacks;
    Buffer scratch;
    uint32_t slot_by_java_id[CACHED_JAVA_THREADS];
};

typedef struct {
    uint64_t ticks;
    uint32_t slot;
    uint64_t thread, stack;
} EventKeys;

/* All that most sources need: the next three steps in one. If it returns true, write the event. */
bool emit_begin(EmitContext *context, const Event *event, EventKeys *keys);

/* Fills in `ticks` and `slot`. */
EventKeys emit_locate(EmitContext *context, const Event *event);

/* Makes room for an event, and enters its weight in the ledger: as recorded, or if it returns false as lost. */
bool emit_admit(const EmitContext *context, KindId kind, uint64_t weight);

/* Fills in `thread` and `stack`. The innermost `skipped_frames` are left out of the stack. */
void emit_resolve(EmitContext *context, const Event *event, uint32_t skipped_frames, EventKeys *keys);

/* Flushes if the batch is full. False if the disk is too far behind: for an urgent event, when the spool is
 * full, and for others when it is half full. */
static inline bool emit_make_room(const EmitContext *context, bool is_urgent) {
    return context->make_room(context->writer, is_urgent);
}

static inline KindLedger *emit_ledger_of(const EmitContext *context, KindId kind) {
    return &context->ledger->kind_ledgers.of[kind];
}

/* Passes an event to the source of its kind. The second also counts it as offered, for an event that did not
 * come through producer.h. */
void emit_event(EmitContext *context, const Event *event);
void emit_new_event(EmitContext *context, const Event *event);

/* The key of the thread with that slot, or for OTHER_THREADS with that id. */
uint64_t emit_thread_key(const EmitContext *context, uint32_t slot, pid_t tid, const MountedThread *mounted);

/* The slot of the platform thread with that Java id, or OTHER_THREADS. */
uint32_t emit_find_java_thread(EmitContext *context, uint64_t java_id);

/* The key of a stack in the trie. Like names_stack it can make other keys stale, so ask for it first. */
uint64_t emit_stack_from_trie(EmitContext *context, uint32_t number, bool truncated);

/* A text in the trie, which is valid until `scratch` changes. */
Text emit_text_from_trie(EmitContext *context, uint32_t number);

/* These keep a thread past its end: the first returns its number in the trie, and the second its key. */
uint32_t emit_put_thread_in_trie(EmitContext *context, uint32_t slot);
uint64_t emit_thread_from_trie(EmitContext *context, uint32_t number);

/* The time between snapshots grows with the recording's age, so that a short one has enough and a long one not
 * too many. */
uint64_t emit_snapshot_period(uint64_t age);
