/* Copies nmethods out of the JVM, as jplumb.CompiledCode events, with a jplumb.Bytecode for each method that
 * they may have inlined. The JVM can free an nmethod at any time, so a copy is kept only if the nmethod is
 * still there afterwards. */
#pragma once

#include "agent/writer/names.h"

/* The caller fills in the first two fields; the others start as zero. */
typedef struct {
    Names *names;
    size_t memory_limit; /* for one nmethod, and for the events that await a flush */

    uint64_t ticks; /* the time to give the events */
    Buffer events;
    Table methods; /* a hash of address and tag -> (levels of callees written) << 32 | id */
    uint32_t last_id;
} NmethodCopier;

/* Skips an nmethod that is too large for `memory_limit`, or has been freed. */
void nmethod_copier_add(NmethodCopier *copier, CodePosition position);

void nmethod_copier_forget(NmethodCopier *copier);
