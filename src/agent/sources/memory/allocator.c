#include "agent/sources/memory/allocator.h"

#include <dlfcn.h>

#include "agent/hooks/hooks.h"
#include "base/error.h"
#include "base/min_max.h"

static void *find_beside_malloc(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    return hooks_share_library((Address)function, (Address)dlsym(RTLD_DEFAULT, "malloc")) ? function : NULL;
}

Allocator allocator_find(void) {
    Allocator allocator;
    *(void **)&allocator.jemalloc_control = find_beside_malloc("mallctl");
    *(void **)&allocator.tcmalloc_property = find_beside_malloc("MallocExtension_GetNumericProperty");
    *(void **)&allocator.info = find_beside_malloc("mallinfo2");
    *(void **)&allocator.old_info = find_beside_malloc("mallinfo");
    dlerror(); /* or the caller's next check would find our failed look-ups */
    return allocator;
}

static size_t read_jemalloc(const Allocator *allocator, const char *name) {
    size_t value = 0;
    allocator->jemalloc_control(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

/* Its statistics are brought up to date by a write to "epoch". */
static uint64_t free_in_jemalloc(const Allocator *allocator) {
    allocator->jemalloc_control("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    size_t resident = read_jemalloc(allocator, "stats.resident");
    return resident - MIN(read_jemalloc(allocator, "stats.allocated"), resident);
}

static uint64_t free_in_tcmalloc(const Allocator *allocator) {
    static const char *const names[] = {"tcmalloc.pageheap_free_bytes", "tcmalloc.central_cache_free_bytes",
                                        "tcmalloc.transfer_cache_free_bytes",
                                        "tcmalloc.thread_cache_free_bytes"};
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t value = 0;
        allocator->tcmalloc_property(names[i], &value);
        sum += value;
    }
    return sum;
}

uint64_t allocator_free_bytes(const Allocator *allocator) {
    return allocator->jemalloc_control    ? free_in_jemalloc(allocator)
           : allocator->tcmalloc_property ? free_in_tcmalloc(allocator)
           : allocator->info              ? allocator->info().free
           : allocator->old_info          ? allocator->old_info().free
                                          : 0;
}
