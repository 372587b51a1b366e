/* The hot methods that should be compiled again. The writer thread adds them, and the service thread, which may
 * call the JVM, takes them. */
#pragma once

#include "agent/hotspot/method.h"

/* The queue is emptied once a second, so this is also the most methods that are recompiled in a second. */
enum { RECOMPILE_QUEUE_SIZE = 16 };

typedef struct {
    MethodDescription method; /* each name has a NUL after it */
    bool is_osr;
} RecompileRequest;

/* False if there is no room just now. */
bool recompile_queue_add(Address nmethod, uint32_t compile_id);

/* False if there is none. The caller frees the description. */
bool recompile_queue_take(RecompileRequest *request);
