/* A plugin like plugin.c, with an allocator that is linked into it and not exported. */
#include <stddef.h>
#include <sys/mman.h>

void *volatile kept;

__attribute__((noinline, used)) static void *je_malloc(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void plugin_leak(int megabytes) {
    kept = je_malloc((size_t)megabytes << 20);
}
