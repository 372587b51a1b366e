#include "agent/sources/memory/residency.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/hotspot/code.h"
#include "agent/hotspot/jvm_memory.h"
#include "base/memory.h"
#include "base/min_max.h"

/* glibc aligns each of its heaps to this, and makes a thread's stack no larger than that unless it is asked. */
#define MALLOC_HEAP_ALIGNMENT (64 * MEGABYTE)
#define USUAL_LARGEST_STACK (8 * MEGABYTE)

enum { PAGES_AT_A_TIME = 4096, MOST_GUARD_PAGES = 8 };

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Adds to `bytes`. False if part of the range is not mapped. */
static bool residency_of_range(Address start, Address end, uint64_t *bytes) {
    unsigned char pages[PAGES_AT_A_TIME];
    size_t size = page_size();
    for (Address at = start / size * size; at < end; at += sizeof pages * size) {
        size_t count = MIN(round_up(end - at, size) / size, sizeof pages);
        if (mincore((void *)at, count * size, pages) != 0) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            Address page = at + i * size;
            *bytes += pages[i] & 1 ? MIN(page + size, end) - MAX(page, start) : 0;
        }
    }
    return true;
}

static int by_value(const void *left, const void *right, void *unused) {
    (void)unused;
    Address a = *(const Address *)left, b = *(const Address *)right;
    return (a > b) - (a < b);
}

/* The upper ends of the Java threads' stacks, in order. */
static void list_stack_bases(ThreadTable *threads, Buffer *bases) {
    guard_begin();
    for (uint32_t slot = 0; slot < threads->used; slot++) {
        Address thread = threads->slots[slot].tid ? threads->slots[slot].java_thread : 0;
        Address base = load_pointer(thread, vm.thread.stack_base);
        buffer_append(bases, &base, base ? sizeof base : 0);
    }
    guard_end();
    buffer_sort(bases, sizeof(Address), by_value, NULL);
}

typedef struct {
    AddressRange range;
    char access[5];
    uint64_t inode;
} Mapping;

/* A stack is a mapping just above a small guard. Older kernels merge it with the next mapping, so it ends at
 * its thread's stack base, if that is known. Returns its end, or 0 if it is no stack. */
static Address end_of_stack(const Mapping *guard, AddressRange range, const Buffer *bases) {
    if (guard->range.end != range.start || *guard->access != '-' || range.start % MALLOC_HEAP_ALIGNMENT == 0 ||
        guard->range.end - guard->range.start > MOST_GUARD_PAGES * page_size()) {
        return 0;
    }
    size_t next = buffer_search(bases, sizeof(Address), &(Address){range.start + 1}, by_value);
    Address base = next < BUFFER_COUNT(bases, Address) ? BUFFER_ITEMS(bases, Address)[next] : UINTPTR_MAX;
    return base <= range.end ? base : range.end - range.start <= USUAL_LARGEST_STACK ? range.end : 0;
}

/* Returns whether the two overlap. */
static bool add_overlap(AddressRange one, AddressRange other, uint64_t *bytes) {
    Address start = MAX(one.start, other.start), end = MIN(one.end, other.end);
    if (start < end) {
        residency_of_range(start, end, bytes);
    }
    return start < end;
}

/* Mappings of files are left out, as the kernel would count their pages in its cache. */
ResidentRegions residency_of_regions(ThreadTable *threads) {
    ResidentRegions sums = {0};
    AddressRange heap = jvm_memory_heap();
    Buffer bases = {0};
    list_stack_bases(threads, &bases);
    FILE *maps = fopen("/proc/self/maps", "re");
    for (Mapping each, previous = {.inode = 0};
         maps && fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64 "%*[^\n]", &each.range.start,
                        &each.range.end, each.access, &each.inode) == 4;
         previous = each) {
        if (each.inode || *each.access != 'r') {
            continue;
        }
        bool is_known = add_overlap(each.range, heap, &sums.heap);
        AddressRange code;
        for (size_t i = 0; code_heap_range(i, &code.start, &code.end); i++) {
            is_known |= add_overlap(each.range, code, &sums.code);
        }
        Address stack_end = is_known ? 0 : end_of_stack(&previous, each.range, &bases);
        add_overlap(each.range, (AddressRange){0, stack_end}, &sums.stacks);
    }
    if (maps) {
        fclose(maps);
    }
    buffer_free(&bases);
    return sums;
}

/* A small block has its allocator's header and padding too; these are glibc's. A mapping that was partly
 * unmapped is judged by its tracked page. */
static double resident_share(const SampledBlock *block) {
    enum { HEADER = 8, ALIGNMENT = 16, SMALLEST_CHUNK = 32 };
    uint64_t bytes = 0;
    if (!block->is_mapping && block->size < SMALLEST_PAGE) {
        return (double)MAX(round_up(block->size + HEADER, ALIGNMENT), SMALLEST_CHUNK) / (double)block->size;
    }
    if (residency_of_range(block->start, block->start + block->size, &bytes)) {
        return (double)bytes / (double)block->size;
    }
    bytes = 0;
    residency_of_range(block->address, block->address + 1, &bytes);
    return (double)bytes;
}

uint64_t residency_of_blocks(const HeldBlocks *held) {
    double bytes = 0;
    for (const HeldBlock *block = held->blocks; block < held->blocks + held->count; block++) {
        bytes += (double)block->weight * resident_share(&block->block);
    }
    return (uint64_t)bytes;
}

typedef struct {
    uint64_t mapped, resident;
} OwnMappings;

static void add_own_mapping(const void *block, size_t size, void *state) {
    OwnMappings *sums = state;
    sums->mapped += size;
    residency_of_range((Address)block, (Address)block + size, &sums->resident);
}

uint64_t residency_of_agent(void) {
    extern char own_data_start[] __asm__("__bss_start") __attribute__((visibility("hidden")));
    extern char own_data_end[] __asm__("_end") __attribute__((visibility("hidden")));
    OwnMappings sums = {0};
    memory_visit_mappings(add_own_mapping, &sums);
    residency_of_range(round_up((Address)own_data_start, page_size()), (Address)own_data_end, &sums.resident);
    return sums.resident + memory_used() - MIN(sums.mapped, memory_used());
}
