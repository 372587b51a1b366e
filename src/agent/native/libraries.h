/* native/ unwinds and names the frames of native code: libjvm, the C library, JNI libraries and the kernel. It
 * has two halves.
 *
 * For signal handlers:
 *
 *   code_map          from a pc to its library's unwind tables
 *   eh_frame, dwarf   unwinding by those tables, in place
 *
 * For the thread that names frames, which may allocate and read files:
 *
 *   libraries         the list of loaded libraries, from which it publishes the code map
 *   elf, image        a library's file or separate debug file, or else its dynamic symbols in memory
 *   symbols, kernel   from an address to a function's name, within a memory budget
 *   demangle          C++ and Rust names
 *
 * A library may be unloaded, and its file replaced or shortened, at any time. So both are read only by guarded
 * loads.
 *
 * A Libraries is for one thread at a time. A library's symbols are read when the first sample lands in it. */
#pragma once

#include "agent/native/code_map.h"
#include "agent/native/kernel.h"
#include "agent/native/symbols.h"

typedef struct {
    Buffer loaded; /* LoadedLibrary, sorted by address */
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

/* A number that tells the library at `pc` from others that are loaded there at other times; 0 for none. */
uint32_t libraries_tag(const Libraries *libraries, Address pc);

/* Visits the functions of each library that no earlier call has visited and that `is_wanted`. A library is
 * given by its name and its code. */
typedef struct {
    bool (*is_wanted)(const char *library, CodeRange code, void *state);
    FunctionVisitor visit;
    void *state;
} LibraryVisitor;

void libraries_visit_new(Libraries *libraries, LibraryVisitor visitor);

/* Reads the kernel's symbols, once. Otherwise the first name that is asked for does. */
void libraries_read_kernel(Libraries *libraries, UrgentWork work);
bool libraries_name_kernel(Libraries *libraries, Address pc, Buffer *name);

/* Finds a variable of one or two words, exported or not, of the library that holds the code at `pc`. */
Address libraries_variable(Libraries *libraries, Address pc, const char *name);

/* Drops the file pages that naming has touched from the process's resident memory. */
void libraries_drop_pages(Libraries *libraries);

void libraries_free(Libraries *libraries);

/* For any thread: visits the functions of every library but our own, at their addresses in memory. It does
 * nothing unless libraries have come or gone since `*changes_seen`, which begins as 0. */
void libraries_visit_functions(unsigned long long *changes_seen, FunctionVisitor visit, void *state);
