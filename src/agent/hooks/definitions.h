/* Which library's definition of a function the loader finds first. These call the loader, so a hook must not
 * call them. */
#pragma once

#include "arch/arch.h"

/* 0 if there is none. */
Address definition_find(const char *name);

/* The same, but also 0 unless it is in the library that has the function `beside`. */
Address definition_find_beside(const char *name, Address beside);

/* A function of the library that has malloc, and one of the C library that nobody interposes. */
Address definition_of_allocator(void);
Address definition_of_c_library(void);
