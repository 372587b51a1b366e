/* The hot methods that should be compiled again, on their way from the writer to a thread that may call the
 * JVM. */
#pragma once

#include "agent/hotspot/method.h"

/* The list is emptied once a second, so this sets the pace. */
enum { RECOMPILE_QUEUE_SIZE = 16 };

typedef struct {
    MethodDescription method; /* each name has a NUL after it */
    bool is_osr;
} RecompileRequest;

/* False if there is no room just now. */
bool recompile_queue_add(Address nmethod, uint32_t compile_id);

/* False if there is none. The caller frees the description. */
bool recompile_queue_take(RecompileRequest *request);
