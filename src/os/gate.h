/* Lends an object to any number of threads without a lock, and lets its owner take it back: a pointer with a
 * count of its users. A zeroed Gate is shut. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *_Atomic open_for;
    atomic_int inside;
} Gate;

/* These two are safe in a signal handler. Leave only if entering gave the object, and not NULL. */
static inline void gate_leave(Gate *gate) {
    gate->inside--;
}

static inline void *gate_enter(Gate *gate) {
    if (!gate->open_for) {
        return NULL; /* without counting, or a stream of callers could keep gate_shut from ever seeing 0 */
    }
    /* Count first, then look; gate_shut does the reverse. Both are sequentially consistent, so either it waits
     * for us or we find the gate shut. */
    gate->inside++;
    void *object = gate->open_for;
    if (!object) {
        gate_leave(gate);
    }
    return object;
}

static inline void gate_open(Gate *gate, void *object) {
    gate->open_for = object;
}

/* Returns true once nobody can still be using the object; false if someone is stuck, as under a debugger. */
bool gate_shut(Gate *gate);
