/* A fixed set of functions, each of which calls a callback and then jumps to the function that it returns. That
 * function gets the first two arguments, and the return address of the detour's caller. dlopen and dlsym need
 * this, as they search by the library that called them. */
#pragma once

#include <stddef.h>

#include "arch/arch.h"

enum { DETOUR_COUNT = 32, DETOUR_SIZE = 16 };

typedef Address (*DetourCallback)(Address first, Address second, size_t number);

/* Set it before any detour's address is handed out. It is global because the assembly reads it. */
extern DetourCallback detour_callback __attribute__((visibility("hidden")));

static inline Address detour_address(size_t number) {
    extern char jplumb_detours[] __attribute__((visibility("hidden")));
    return (Address)jplumb_detours + number * DETOUR_SIZE;
}
