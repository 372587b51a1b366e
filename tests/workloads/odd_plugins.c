/* Plugins like plugin.c that are hard to hook: with PRIVATE, one that needs private_malloc.c, and else one that
 * reaches dlsym while the loader is relocating it. */
#include <stdlib.h>

void *volatile kept;

#ifdef PRIVATE
size_t private_bytes(void);

void plugin_leak(int megabytes) {
    free(kept = malloc((size_t)megabytes << 20));
    if (private_bytes() < (size_t)megabytes << 20) {
        abort();
    }
}
#else
long sysconf(int name);                     /* interposer.c's */
long (*volatile ask_system)(int) = sysconf; /* the PLT is not ready yet */

static size_t megabyte(void) {
    return 1 << 20;
}

static size_t (*choose(void))(void) {
    return ask_system(0) ? megabyte : NULL;
}

static size_t chosen(void) __attribute__((ifunc("choose")));
size_t (*volatile unit)(void) = chosen;

void plugin_leak(int megabytes) {
    kept = malloc((size_t)megabytes * unit());
}
#endif
