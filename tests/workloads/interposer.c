/* For LD_PRELOAD: counts the calls that NativeLeaks makes, and prints that at the exit. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNTED_SIZE = 4096 };

static atomic_long mallocs, locks;

void *glibc_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size) {
    mallocs += size == COUNTED_SIZE;
    return glibc_malloc(size);
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
    locks++;
    return ((int (*)(pthread_rwlock_t *))dlsym(RTLD_NEXT, "pthread_rwlock_rdlock"))(lock);
}

/* These look the next function up at each call, so a call from the agent comes back to it. */
long sysconf(int name) {
    return ((long (*)(int))dlsym(RTLD_NEXT, "sysconf"))(name);
}

pid_t getpid(void) {
    return ((pid_t(*)(void))dlsym(RTLD_NEXT, "getpid"))();
}

__attribute__((destructor)) static void print_counts(void) {
    printf("mallocs=%ld locks=%ld\n", (long)mallocs, (long)locks);
}
