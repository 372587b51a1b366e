/* An allocator for plugin.c to be linked with, under a symbol version of its own. glibc would abort on its
 * blocks.
 */
#include <stddef.h>
#include <stdlib.h>

static char heap[16 << 20];
static size_t used = 8;

void *malloc(size_t size) {
    used += size;
    return heap + used - size;
}

void free(void *block) {
    if ((size_t)((char *)block - heap) >= sizeof heap) {
        abort();
    }
}

size_t private_bytes(void) {
    return used;
}
