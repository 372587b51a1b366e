#include "agent/sources/nativemem/allocator.h"

#include "agent/hooks/definitions.h"
#include "base/error.h"
#include "base/min_max.h"

Allocator allocator_find(void) {
    Address library = definition_of_allocator();
    Allocator allocator;
    *(void **)&allocator.jemalloc_control = (void *)definition_find_beside("mallctl", library);
    *(void **)&allocator.tcmalloc_property =
        (void *)definition_find_beside("MallocExtension_GetNumericProperty", library);
    *(void **)&allocator.info = (void *)definition_find_beside("mallinfo2", library);
    *(void **)&allocator.old_info = (void *)definition_find_beside("mallinfo", library);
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
