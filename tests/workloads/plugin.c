/* A library that NativeLeaks loads by dlopen. */
#include <stdlib.h>

void *volatile kept;

void plugin_leak(int megabytes) {
    for (int i = 0; i < megabytes * 256; i++) {
        free(kept = malloc(4096));
        kept = malloc(4096);
    }
}
