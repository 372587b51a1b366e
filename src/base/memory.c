#include "base/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_LISTED_MAPPINGS = 128, HUGE_PAGE = 2 * 1024 * 1024 };

/* Global, because one limit bounds all that the agent holds, in every thread. */
static struct {
    atomic_size_t used, used_by_reports;
    atomic_size_t limit;
    size_t available, smallest_mapping;
    bool uses_huge_pages;
    struct {
        void *_Atomic block;
        atomic_size_t size;
    } mappings[MOST_LISTED_MAPPINGS];
} memory = {.limit = SIZE_MAX / 2, .available = SIZE_MAX, .smallest_mapping = MEMORY_SMALLEST_MAPPING};

/* Whether this thread is making a report, and its part of used_by_reports. */
static _Thread_local struct {
    bool is_open;
    size_t used;
} report;

bool memory_charge(size_t size) {
    atomic_size_t *counter = report.is_open ? &memory.used_by_reports : &memory.used;
    if (size > memory.limit) {
        return false;
    }
    if (atomic_fetch_add(counter, size) + size > memory.limit) {
        atomic_fetch_sub(counter, size);
        return false;
    }
    report.used += report.is_open ? size : 0;
    return true;
}

void memory_refund(size_t size) {
    size_t of_report = size < report.used ? size : report.used;
    if (of_report) {
        report.used -= of_report;
        atomic_fetch_sub(&memory.used_by_reports, of_report);
    }
    atomic_fetch_sub(&memory.used, size - of_report);
}

void memory_begin_report(void) {
    report.is_open = true;
}

/* What the thread still holds counts against the reports' budget until it is freed. */
void memory_end_report(void) {
    report.is_open = false;
}

/* Replaces an entry of the list of mappings. NULL stands for a free one. */
static void relist(void *old, void *block, size_t size) {
    for (size_t i = 0; i < MOST_LISTED_MAPPINGS; i++) {
        if (memory.mappings[i].block == old &&
            atomic_compare_exchange_strong(&memory.mappings[i].block, &(void *){old}, block)) {
            if (block) {
                memory.mappings[i].size = size;
            }
            return;
        }
    }
}

void memory_visit_mappings(void (*visit)(const void *block, size_t size, void *state), void *state) {
    for (size_t i = 0; i < MOST_LISTED_MAPPINGS; i++) {
        const void *block = memory.mappings[i].block;
        if (block) {
            visit(block, memory.mappings[i].size, state);
        }
    }
}

void memory_favour_speed(bool uses_huge_pages) {
    memory.smallest_mapping = HUGE_PAGE;
    memory.uses_huge_pages = uses_huge_pages;
}

/* Sanitizers check only what malloc gives out, and lose track of what mremap moves. */
static bool is_mapping(size_t size) {
#ifdef JPLUMB_SANITIZED
    size = 0;
#endif
    return size >= memory.smallest_mapping;
}

/* The kernel aligns a mapping for huge pages if its size is a multiple of theirs. */
static size_t mapped_size(size_t size) {
    return memory.uses_huge_pages ? (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE : size;
}

/* The unused end of the last one counts as memory, so they are only for blocks of several. */
static bool wants_huge_pages(size_t size) {
    return memory.uses_huge_pages && size / HUGE_PAGE >= 4;
}

static void *map(size_t size) {
    void *block = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        return NULL;
    }
    madvise(block, mapped_size(size), wants_huge_pages(size) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    relist(NULL, block, size);
    return block;
}

void *memory_allocate(size_t size) {
    if (!memory_charge(size)) {
        return NULL;
    }
    void *block = !is_mapping(size) ? calloc(1, size ? size : 1) : map(size);
    if (!block) {
        memory_refund(size);
    }
    return block;
}

void *memory_grow(void *block, size_t size, size_t new_size) {
    if (!is_mapping(size)) {
        void *larger = memory_allocate(new_size);
        if (larger && block) {
            memcpy(larger, block, size);
            memory_free(block, size);
        }
        return larger;
    }
    if (!memory_charge(new_size - size)) {
        return NULL;
    }
    relist(block, NULL, 0);
    void *moved = mremap(block, mapped_size(size), mapped_size(new_size), MREMAP_MAYMOVE);
    relist(NULL, moved == MAP_FAILED ? block : moved, moved == MAP_FAILED ? size : new_size);
    if (moved == MAP_FAILED) {
        memory_refund(new_size - size);
        return NULL;
    }
    if (wants_huge_pages(new_size) && !wants_huge_pages(size)) {
        madvise(moved, mapped_size(new_size), MADV_HUGEPAGE);
    }
    return moved;
}

void memory_free(void *block, size_t size) {
    if (!block) {
        return;
    }
    if (!is_mapping(size)) {
        free(block);
    } else {
        relist(block, NULL, 0);
        munmap(block, mapped_size(size));
    }
    memory_refund(size);
}

size_t memory_set_limit(size_t new_limit) {
    return atomic_exchange(&memory.limit, new_limit);
}

size_t memory_limit(void) {
    return memory.limit;
}

void memory_set_available(size_t size) {
    memory.available = size;
}

size_t memory_available(void) {
    return memory.available;
}

size_t memory_used(void) {
    return memory.used;
}
