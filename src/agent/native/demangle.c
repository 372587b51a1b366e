#include "agent/native/demangle.h"

#include <libiberty/demangle.h>

enum { LONGEST_NAME = 2048 };

static void collect(const char *piece, size_t size, void *name) {
    if (((Buffer *)name)->size + size <= LONGEST_NAME) {
        buffer_append(name, piece, size);
    }
}

bool demangle(const char *symbol, Buffer *out) {
    size_t start = out->size;
    /* Rust goes first: its older scheme is also valid C++. */
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, out)) {
        return true;
    }
    out->size = start;
    if (cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, collect, out)) {
        return true;
    }
    out->size = start;
    static const char *const pieces[] = {".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm."};
    size_t length = strlen(symbol);
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++) {
        const char *piece = memmem(symbol, length, pieces[i], strlen(pieces[i]));
        length = piece ? (size_t)(piece - symbol) : length;
    }
    buffer_append(out, symbol, length);
    return false;
}
