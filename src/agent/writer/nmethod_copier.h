/* Copies compiled methods out of the JVM, as jplumb.CompiledCode events, with a jplumb.Bytecode for each method
 * that they may have inlined. Nothing pins them, so a copy counts only if the method is still there afterwards.
 */
#pragma once

#include "agent/writer/names.h"

/* Set the first two and zero the rest. */
typedef struct {
    Names *names;
    size_t memory_limit; /* in memory: for one compiled method, and for the events that await a flush */

    uint64_t ticks; /* the time to give the events */
    Buffer events;
    Table
        methods; /* a hash of address and tag -> its id, and how many levels of its callees have been written */
    uint32_t last_id;
} NmethodCopier;

/* Leaves out one that is too large for the room, or has gone. */
void nmethod_copier_add(NmethodCopier *copier, CodePosition position);

void nmethod_copier_forget(NmethodCopier *copier);
