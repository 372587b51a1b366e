/* A block is sampled with a probability of its size over the interval, and then weighs as much as the interval.
 * A larger block is always sampled, and weighs its size. */
#include "agent/sources/nativemem/malloc_hooks.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include "agent/buffer/producer.h"
#include "agent/buffer/throttle.h"
#include "agent/hooks/definitions.h"
#include "agent/hooks/hook_sample.h"
#include "agent/hooks/hooks.h"
#include "agent/sources/nativemem/block_table.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/proc.h"

#define BODY HOOK_BODY(jplumb_malloc_hooks)
DEFINE_HOOK_SECTION(jplumb_malloc_hooks);

enum { STRIPE_BITS = 10, STACK_SPACING_BITS = 17, MOST_PARTS_OF_A_MAPPING = 4 };

/* musl's call another hooked function, and have no unwind tables. */
static const char *const wrapper_names[] = {"calloc", "posix_memalign"};
enum { WRAPPER_COUNT = COUNT_OF(wrapper_names) };

/* Global, because hooks get no argument of ours. */
static struct {
    _Atomic uint64_t interval; /* 0 while it is off */
    atomic_bool tracks_blocks, with_native_frames;
    struct {
        _Atomic Address start, size;
    } wrappers[WRAPPER_COUNT];
    alignas(64) _Atomic uint64_t threshold;
    Throttle throttle;

    /* A thread-local variable could allocate, so a thread finds its stripe by its stack's address. */
    struct {
        alignas(64) _Atomic uint64_t phase;
    } stripes[1 << STRIPE_BITS];
} process;

/* Draws from the golden-ratio sequence, as throttle_at does. Threads that share a stripe may repeat a draw,
 * which biases nothing. */
static inline bool is_sampled(size_t size) {
    uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t interval = atomic_load_explicit(&process.interval, memory_order_relaxed);
    size_t stripe = ((Address)__builtin_frame_address(0) >> STACK_SPACING_BITS) * golden >> (64 - STRIPE_BITS);
    uint64_t draw = atomic_load_explicit(&process.stripes[stripe].phase, memory_order_relaxed) + golden;
    atomic_store_explicit(&process.stripes[stripe].phase, draw, memory_order_relaxed);
    return (uint64_t)((__uint128_t)draw * interval >> 64) < size && interval;
}

static bool is_in_wrapper(Address pc) {
    bool is_inside = false;
    for (size_t i = 0; i < WRAPPER_COUNT; i++) {
        is_inside |= pc - process.wrappers[i].start < process.wrappers[i].size;
    }
    return is_inside;
}

static bool track_block(Event *event) {
    SampledBlock block = EVENT_PAYLOAD(SampledBlock, event);
    block.number = block_table_add(block.address);
    EVENT_SET_PAYLOAD(event, block);
    return block.number != NO_BLOCK_NUMBER;
}

__attribute__((noinline, cold)) static void sample(SampledBlock block, Address function) {
    uint64_t interval = process.interval,
             weight = producer_weigh(KIND_NATIVE_MEMORY, MAX(block.size, interval), interval);
    if (!weight) {
        return;
    }
    Event event = {KIND_NATIVE_MEMORY, .weight = throttle_raise(&process.throttle, weight, process.threshold)};
    EVENT_SET_PAYLOAD(&event, block);
    hook_sample_record(&(HookSample){&event, function, jplumb_malloc_hooks_start, jplumb_malloc_hooks_end,
                                     process.with_native_frames, process.tracks_blocks ? track_block : NULL,
                                     is_in_wrapper});
}

static inline void freeing(Address block) {
    if (block_table_may_have(block)) {
        block_table_free(block);
    }
}

/* An address that is still tracked was freed unseen, as through a pointer to `free` that was copied earlier. */
__attribute__((always_inline)) static inline Address allocated(Address block, size_t size, Address function) {
    freeing(block);
    if (is_sampled(size) && block) {
        sample((SampledBlock){block, block, size, .number = NO_BLOCK_NUMBER}, function);
    }
    return block;
}

/* The forms of `new` and `delete` have up to three parameters. All are passed on, whether they exist or not. */
typedef Address (*Function3)(Address, Address, Address);
typedef Address (*Function6)(Address, Address, Address, Address, Address, Address);

BODY static Address malloc_hook(Address size, Address second, Address third, Address target) {
    return allocated(((Function3)target)(size, second, third), size, target);
}

BODY static Address memalign_hook(Address alignment, Address size, Address third, Address target) {
    return allocated(((Function3)target)(alignment, size, third), size, target);
}

BODY static Address calloc_hook(Address count, Address size, Address third, Address target) {
    return allocated(((Function3)target)(count, size, third), count * size, target);
}

/* If it fails, the old block stays allocated and is no longer tracked. */
BODY static Address realloc_hook(Address old, Address size, Address third, Address target) {
    freeing(old);
    return allocated(((Function3)target)(old, size, third), size, target);
}

BODY static Address posix_memalign_hook(Address result, Address alignment, Address size, Address target) {
    Address failure = ((Function3)target)(result, alignment, size);
    if ((int)failure == 0) {
        allocated(*(const Address *)result, size, target);
    }
    return failure;
}

static Address free_hook(Address block, Address second, Address third, Address target) {
    freeing(block);
    return ((Function3)target)(block, second, third);
}

/* A mapping can be unmapped in pieces. So it is cut into a few parts, and each is tracked by a random one of
 * its pages, which leaves the total without bias. */
__attribute__((always_inline)) static inline void mapped(Address start, size_t size, Address function) {
    size_t pages = round_up(size, SMALLEST_PAGE) / SMALLEST_PAGE;
    size_t parts = MIN(MAX(size / MAX(process.interval, SMALLEST_PAGE), 1), MOST_PARTS_OF_A_MAPPING);
    for (size_t part = 0; part < parts; part++) {
        size_t first = pages * part / parts, count = pages * (part + 1) / parts - first;
        SampledBlock block = {0, start + first * SMALLEST_PAGE, count * SMALLEST_PAGE, NO_BLOCK_NUMBER, true};
        if (is_sampled(block.size)) {
            block.address = block.start + random_below(clock_now() + part, count) * SMALLEST_PAGE;
            sample(block, function);
        }
    }
}

BODY static Address mmap_hook(Address wanted, Address size, Address protection, Address flags, Address fd,
                              Address offset, Address target) {
    Address start = ((Function6)target)(wanted, size, protection, flags, fd, offset);
    if (start != (Address)MAP_FAILED) {
        block_table_free_range(start, size); /* it has replaced them */
        if ((flags & MAP_ANONYMOUS) && (protection & PROT_WRITE)) {
            mapped(start, size, target);
        }
    }
    return start;
}

static Address munmap_hook(Address start, Address size, Address third, Address target) {
    if (start % SMALLEST_PAGE == 0) {
        block_table_free_range(start, size);
    }
    return ((Function3)target)(start, size, third);
}

/* Growing in place gives no address back, and often fails, so the old mapping stays tracked meanwhile. If any
 * other call fails, the old mapping stays and is no longer tracked. */
BODY static Address mremap_hook(Address old, Address old_size, Address size, Address flags, Address wanted,
                                Address sixth, Address target) {
    if (old % SMALLEST_PAGE == 0 && (size < old_size || (flags & MREMAP_MAYMOVE))) {
        block_table_free_range(old, old_size);
    }
    Address start = ((Function6)target)(old, old_size, size, flags, wanted, sixth);
    if (start != (Address)MAP_FAILED && process.interval && !proc_maps_file(start, size)) {
        block_table_free_range(start, size);
        mapped(start, size, target);
    }
    return start;
}

#define DEFINE_POOL_OF_3(pool, body) DEFINE_HOOK_POOL(pool, body, (Address a, Address b, Address c), a, b, c)
#define DEFINE_POOL_OF_6(pool, body)                                                                           \
    DEFINE_HOOK_POOL(pool, body, (Address a, Address b, Address c, Address d, Address e, Address f), a, b, c,  \
                     d, e, f)

DEFINE_POOL_OF_3(mallocs, malloc_hook);
DEFINE_POOL_OF_3(memaligns, memalign_hook);
DEFINE_POOL_OF_3(callocs, calloc_hook);
DEFINE_POOL_OF_3(reallocs, realloc_hook);
DEFINE_POOL_OF_3(posix_memaligns, posix_memalign_hook);
DEFINE_POOL_OF_3(frees, free_hook);
DEFINE_POOL_OF_3(munmaps, munmap_hook);
DEFINE_POOL_OF_6(mmaps, mmap_hook);
DEFINE_POOL_OF_6(mremaps, mremap_hook);

/* clang-format off */
#define NEW(suffix) {"_Znwm" suffix, &mallocs, HOOK_IF_OF_ALLOCATOR}, {"_Znam" suffix, &mallocs, HOOK_IF_OF_ALLOCATOR}
#define DELETE(suffix) {"_ZdlPv" suffix, &frees, HOOK_IF_OF_ALLOCATOR}, {"_ZdaPv" suffix, &frees, HOOK_IF_OF_ALLOCATOR}

/* The JVM's own mappings are its heap, metaspace and code, which the ledger of memory has. */
static const HookedFunction functions[] = {
    {"malloc", &mallocs, HOOK_EVERYWHERE},
    {"valloc", &mallocs, HOOK_EVERYWHERE},
    {"calloc", &callocs, HOOK_EVERYWHERE},
    {"realloc", &reallocs, HOOK_EVERYWHERE},
    {"memalign", &memaligns, HOOK_EVERYWHERE},
    {"aligned_alloc", &memaligns, HOOK_EVERYWHERE},
    {"posix_memalign", &posix_memaligns, HOOK_EVERYWHERE},
    {"free", &frees, HOOK_EVERYWHERE},
    {"free_sized", &frees, HOOK_EVERYWHERE},
    {"free_aligned_sized", &frees, HOOK_EVERYWHERE},
    {"sdallocx", &frees, HOOK_IF_OF_ALLOCATOR},
    {"dallocx", &frees, HOOK_IF_OF_ALLOCATOR},
    {"mmap", &mmaps, HOOK_OUTSIDE_ALLOCATORS},
    {"mmap64", &mmaps, HOOK_OUTSIDE_ALLOCATORS},
    {"mremap", &mremaps, HOOK_OUTSIDE_ALLOCATORS},
    {"munmap", &munmaps, HOOK_OUTSIDE_ALLOCATORS},
    NEW(""), NEW("RKSt9nothrow_t"), NEW("St11align_val_t"), NEW("St11align_val_tRKSt9nothrow_t"),
    DELETE(""), DELETE("m"), DELETE("RKSt9nothrow_t"), DELETE("St11align_val_t"), DELETE("mSt11align_val_t"),
    DELETE("St11align_val_tRKSt9nothrow_t"),
};
/* clang-format on */

static void find_wrappers(void) {
    enum { STEP = 16, LONGEST = 1024 };
    for (size_t i = 0; i < WRAPPER_COUNT; i++) {
        char *start = (char *)definition_find(wrapper_names[i]);
        size_t size = 0;
        for (Dl_info found;
             start && size < LONGEST && dladdr(start + size, &found) && found.dli_saddr == start;) {
            size += STEP;
        }
        process.wrappers[i].start = (Address)start;
        process.wrappers[i].size = size;
    }
}

/* Each stripe begins at a random phase, so that even its first draw is fair. */
void malloc_hooks_start(uint64_t interval, const Options *options) {
    for (size_t i = 0; i < COUNT_OF(process.stripes); i++) {
        process.stripes[i].phase = random_below(clock_now() + i, UINT64_MAX);
    }
    process.tracks_blocks = !options->no_free;
    process.with_native_frames = options->native_stacks != CSTACK_NO;
    process.threshold = 0;
    find_wrappers();
    hooks_add(functions, COUNT_OF(functions));
    process.interval = interval; /* last, so that no block is sampled before every `free` is hooked */
}

void malloc_hooks_stop(void) {
    if (atomic_exchange(&process.interval, 0)) {
        hooks_remove(functions, COUNT_OF(functions));
        block_table_clear();
    }
}

void malloc_hooks_set_threshold(uint64_t bytes) {
    process.threshold = bytes;
}
