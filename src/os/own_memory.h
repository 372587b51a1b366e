/* Has the kernel copy from this process's own memory, which can't fault. It takes a microsecond or two. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Call first, outside any signal handler. */
void own_memory_prepare(void);

/* The bytes lie within one page. They come out as 0 if it can't be read. Safe in a signal handler. */
void own_memory_read(void *to, uintptr_t from, size_t size);
