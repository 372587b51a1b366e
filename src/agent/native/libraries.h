/* The libraries that are loaded, and the names of their functions. For one thread at a time.
 * A library's symbols are read when the first sample lands in it. */
#pragma once

#include "agent/native/kernel.h"
#include "agent/native/symbols.h"

typedef struct {
    Buffer loaded; /* Library, by address */
    unsigned long long changes_seen;
    KernelSymbols kernel;
    bool kernel_read;
    size_t budget; /* bytes left for symbols; set it before use */
} Libraries;

/* Catches up with dlopen and dlclose, and publishes the code map. Cheap when nothing changed.
 * Returns whether anything did. */
bool libraries_refresh(Libraries *libraries);

/* Appends the symbol at `pc`, or else the library's name and an offset. Returns the name of the library,
 * valid until the next refresh, or NULL if the address is in none. */
const char *libraries_name(Libraries *libraries, Address pc, Buffer *name, bool *mangled);

bool libraries_name_kernel(Libraries *libraries, Address pc, Buffer *name);

/* Finds a pointer-sized variable, exported or not, of the library that holds the code at `pc`. */
Address libraries_variable(Libraries *libraries, Address pc, const char *name);

/* Lets go of file pages that naming has touched. */
void libraries_rest(Libraries *libraries);

void libraries_free(Libraries *libraries);

/* For any thread: visits the functions of every library but our own, at their addresses in memory. It does
 * nothing unless libraries have come or gone since `*changes_seen`, which begins as 0. */
void libraries_visit_functions(unsigned long long *changes_seen, FunctionVisitor visit, void *state);
