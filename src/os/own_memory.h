/* Copies from this process's own memory by system call, which fails where a load would fault. It takes a
 * microsecond or two. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Call first, outside any signal handler. */
void own_memory_prepare(void);

/* The bytes must lie within one page. They come out as 0 if it can't be read. Safe in a signal handler. */
void own_memory_read(void *to, uintptr_t from, size_t size);
