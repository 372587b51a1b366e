#include "agent/native/demangle.h"

#include <libiberty/demangle.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/min_max.h"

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

/* Distributions build libiberty to call these two functions of glibc's, which musl lacks. */
int checked_snprintf(char *to, size_t size, int flag, size_t room, const char *format,
                     ...) __asm__("__snprintf_chk");
int checked_sprintf(char *to, int flag, size_t room, const char *format, ...) __asm__("__sprintf_chk");

int checked_snprintf(char *to, size_t size, int flag, size_t room, const char *format, ...) {
    (void)flag;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(to, MIN(size, room), format, arguments);
    va_end(arguments);
    return length;
}

int checked_sprintf(char *to, int flag, size_t room, const char *format, ...) {
    (void)flag;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(to, MIN(room, (size_t)INT_MAX), format, arguments);
    va_end(arguments);
    return length;
}
