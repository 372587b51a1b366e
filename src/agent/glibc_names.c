/* Functions that code which we link statically calls by glibc's private names. musl lacks those, so the agent
 * has its own. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/min_max.h"

/* For libgcc's choice of atomic instructions on arm64. */
unsigned long auxiliary_value(unsigned long type) __asm__("__getauxval");

unsigned long auxiliary_value(unsigned long type) {
    return getauxval(type);
}

/* For libiberty, as distributions build it. */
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
