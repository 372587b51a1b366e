/* A plugin like plugin.c that no hook sees: it leaks 50 MB in its constructor, and the rest by mprotect. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *volatile kept;

__attribute__((constructor)) static void leak_at_once(void) {
    kept = malloc(50 << 20);
    memset(kept, 1, 50 << 20);
}

void plugin_leak(int megabytes) {
    size_t size = (size_t)megabytes << 20;
    kept = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(kept, size, PROT_READ | PROT_WRITE);
    memset(kept, 1, size);
}
