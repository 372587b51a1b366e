/* The writer thread's side of a source: what turns its Events into JFR events. Each hook may be NULL. They all
 * run on that thread, and so must not call the JVM, wait for it, or write to a file. */
#pragma once

#include "agent/buffer/event.h"

typedef struct EmitContext EmitContext;

/* Each reason includes the ones before it. */
typedef enum {
    FLUSH_ROUTINE,
    FLUSH_ENDS_CHUNK,
    FLUSH_FOR_DUMP,
    FLUSH_ENDS_FILE,
    FLUSH_LAST, /* sampling has stopped */
} FlushReason;

typedef struct {
    bool is_urgent;       /* its events have rings of their own, and carry no text */
    bool samples_in_tick; /* so a late tick costs accuracy */
    bool uses_stack_trie; /* it keeps stacks in EmitContext.stacks */

    /* Once, before any of the others. */
    void (*open)(void *state, EmitContext *context);

    /* For each Event of the source's kind. */
    void (*emit)(void *state, EmitContext *context, const Event *event);

    /* Each time that the writer wakes. Returns the ticks by which it should wake again, or UINT64_MAX. */
    uint64_t (*tick)(void *state, EmitContext *context, uint64_t ticks);

    /* Before a flush, for writing what it has held back. A batch that is full is flushed without this call. */
    void (*flush)(void *state, EmitContext *context, FlushReason reason);

    /* Before the slot of a thread that has ended is freed. */
    void (*thread_ended)(void *state, uint32_t slot);
} Emitter;

typedef struct {
    KindId kind; /* KIND_NONE if it has no events of its own */
    const Emitter *hooks;
    void *state;
} BoundEmitter;
