/* The native half of NativeLeaks.java. */
#include <dlfcn.h>
#include <errno.h>
#include <jni.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NATIVE(type, name, ...)                                                                                \
    JNIEXPORT type JNICALL Java_NativeLeaks_##name(__attribute__((unused)) JNIEnv *env,                        \
                                                   __attribute__((unused)) jclass class, ##__VA_ARGS__)

/* As NativeLeaks.FORMS. */
enum {
    MALLOC,
    CALLOC,
    REALLOC,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    STRDUP,
    POINTERS,
    MMAP,
    TRIMMED,
    NOT_GROWN,
    MREMAP
};

/* As a library with a replaceable allocator has them. */
void *(*volatile chosen_malloc)(size_t) = malloc;
void (*volatile chosen_free)(void *) = free;

static char *map(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static char *map_and_trim(size_t size) {
    char *start = map(3 * size);
    munmap(start, size);
    munmap(start + 2 * size, size);
    return start + size;
}

/* It can't grow in place, as its own last page is in the way. */
static char *map_and_fail_to_grow(size_t size) {
    char *start = map(size);
    return mremap(start, size - (size_t)getpagesize(), 2 * size, 0) == MAP_FAILED ? start : NULL;
}

static void *duplicate(size_t size) {
    char text[8192];
    memset(text, 'x', size);
    text[size - 1] = '\0';
    return strdup(text);
}

static void *allocate(int form, size_t size) {
    void *block = NULL;
    switch (form) {
    case MALLOC: return malloc(size);
    case CALLOC: return calloc(size / 8, 8);
    case REALLOC: return realloc(chosen_malloc(size / 4), size);
    case POSIX_MEMALIGN: return posix_memalign(&block, 16, size) == 0 ? block : NULL;
    case ALIGNED_ALLOC: return aligned_alloc(16, size);
    case MEMALIGN: return memalign(16, size);
    case STRDUP: return duplicate(size);
    case POINTERS: return chosen_malloc(size);
    case MMAP: return map(size);
    case TRIMMED: return map_and_trim(size);
    case NOT_GROWN: return map_and_fail_to_grow(size);
    default: return mremap(map(size / 2), size / 2, size, MREMAP_MAYMOVE);
    }
}

NATIVE(jlong, allocate, jint form, jint size, jboolean fills) {
    char *block = allocate(form, (size_t)size);
    memset(block, 1, fills ? (size_t)size : 1);
    return (jlong)block;
}

NATIVE(void, release, jint form, jlong block, jint size) {
    if (form >= MMAP) {
        munmap((void *)block, (size_t)size);
    } else if (form == POINTERS) {
        chosen_free((void *)block);
    } else {
        free((void *)block);
    }
}

/* Maps a file, and enlarges the mapping. */
NATIVE(void, mapFile, jint size) {
    int file = memfd_create("mapped", 0);
    if (ftruncate(file, size) == 0) {
        mremap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), 4096, (size_t)size,
               MREMAP_MAYMOVE);
    }
}

/* By glibc's own count. */
NATIVE(jlong, inUse) {
#ifdef __GLIBC__
    struct mallinfo2 info = mallinfo2();
    return (jlong)(info.uordblks + info.hblkhd);
#else
    return 0;
#endif
}

static jlong now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* Returns the nanoseconds that it took. */
NATIVE(jlong, churn, jint count) {
    enum { KEPT = 256 };
    void *volatile blocks[KEPT] = {0};
    jlong start = now();
    for (int i = 0; i < count + KEPT; i++) {
        free(blocks[i % KEPT]);
        blocks[i % KEPT] = i < count ? malloc(16 + (size_t)i % 7 * 16) : NULL;
    }
    return now() - start;
}

/* Returns the status of a child that allocates, and calls the loader. */
NATIVE(jint, forkAndAllocate) {
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 100; i++) {
            chosen_free(chosen_malloc(1 << 20));
        }
        _exit(dlsym(RTLD_DEFAULT, "getpid") ? 7 : 1);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0) {
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Whether dlsym, given a library, finds the real malloc. */
NATIVE(jboolean, findsMalloc) {
    void *function = dlsym(dlopen(NULL, RTLD_LAZY), "malloc");
    Dl_info found;
    return function == dlsym(RTLD_DEFAULT, "malloc") && dladdr(function, &found) && found.dli_saddr == function;
}

/* Loads a library, has it leak, and perhaps unloads it. */
NATIVE(void, usePlugin, jstring string, jint flags, jint megabytes, jboolean unloads) {
    const char *path = (*env)->GetStringUTFChars(env, string, NULL);
    void *library = dlopen(path, flags);
    (*env)->ReleaseStringUTFChars(env, string, path);
    ((void (*)(int))dlsym(library, "plugin_leak"))(megabytes);
    usleep(unloads ? 100000 : 0);
    if (unloads) {
        dlclose(library);
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static int take(int which) {
    struct timespec deadline = {time(NULL) + 600, 0};
    switch (which) {
    case 0: return pthread_mutex_lock(&mutex);
    case 1: return pthread_rwlock_rdlock(&rwlock);
    case 2: return pthread_rwlock_wrlock(&rwlock);
    case 3: return pthread_mutex_timedlock(&mutex, &deadline);
    case 4: return pthread_rwlock_timedrdlock(&rwlock, &deadline);
#ifdef __GLIBC__
    default: return pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, &deadline);
#else
    default: return pthread_rwlock_timedwrlock(&rwlock, &deadline);
#endif
    }
}

/* Takes a mutex, a read lock or a write lock, from 3 on with a deadline, and holds it. Returns the nanoseconds
 * that it waited. */
NATIVE(jlong, hold, jint which, jint microseconds) {
    jlong start = now();
    int result = take(which);
    jlong waited = now() - start;
    usleep((useconds_t)microseconds);
    result |= which % 3 == 0 ? pthread_mutex_unlock(&mutex) : pthread_rwlock_unlock(&rwlock);
    return result ? -1 : waited;
}

static void *lock_and_end(void *lock) {
    pthread_mutex_lock(lock);
    return NULL;
}

/* Returns the error of locking twice a mutex that checks for that, or else one whose owner has ended. That one
 * is then given up, and each later call must say so. */
NATIVE(jint, lockError, jboolean is_robust) {
    pthread_mutexattr_t kind;
    pthread_mutex_t lock;
    pthread_t thread;
    if (is_robust && syscall(SYS_get_robust_list, 0, &(void *){NULL}, &(size_t){0}) != 0) {
        return ENOSYS; /* under qemu, nobody would ever wake us */
    }
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setrobust(&kind, is_robust ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED);
    pthread_mutex_init(&lock, &kind);
    if (is_robust) {
        pthread_create(&thread, NULL, lock_and_end, &lock);
        pthread_join(thread, NULL);
    } else {
        pthread_mutex_lock(&lock);
    }
    int error = pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    for (int i = 0; error == EOWNERDEAD && i < 3; i++) {
        error = pthread_mutex_lock(&lock) == ENOTRECOVERABLE ? error : -1;
    }
    return error;
}
