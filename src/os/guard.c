#include "os/guard.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#include "base/hash.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/fault_handler.h"
#include "os/handler_stack.h"
#include "os/own_memory.h"
#include "os/thread.h"

/* If a library installs a handler in the microseconds between a batch's check and a fault in that batch, it
 * gets our fault. So faults are kept rare: after one, loads are copied by system call for this long. */
#define PAUSE_AFTER_FAULT SECOND

enum { MOST_PERMANENT = 32, BLOCK = 2048, BLOCK_BITS = 5 };

typedef enum {
    MODE_COPYING,  /* the table lists only permanent memory */
    MODE_DIRECT,   /* it lists any page that could be read */
    MODE_EMPTYING, /* on the way from direct to copying */
} GuardMode;

/* The blocks that system calls have copied in this batch, direct-mapped by address. */
typedef struct {
    Address starts[1 << BLOCK_BITS]; /* 0 for none */
    uint8_t blocks[1 << BLOCK_BITS][BLOCK];
    unsigned depth; /* of guard_begin */
} CopyCache;

_Static_assert(sizeof(CopyCache) <= HANDLER_SCRATCH_SIZE, "they are kept in a handler stack's scratch memory");

_Atomic uint64_t guard_table[GUARD_ENTRIES];

/* Global, like guard_table, because signal handlers and the address space belong to the process. */
static struct {
    _Atomic GuardMode mode;
    atomic_bool is_installed, handles_faults;
    _Atomic uint64_t direct_again_at; /* a clock_now time */

    struct {
        Address start;
        const volatile Address *end;
        Address fixed_end; /* what `end` points to, for a range that never grows */
    } permanent[MOST_PERMANENT];
    atomic_size_t permanent_count; /* stored after the new range, for is_permanent */

    pthread_key_t borrowed_stack; /* the HandlerStack whose scratch memory a thread has for its batch */
    atomic_bool has_key;
} guard;

/* A thread that finds the table being emptied empties it too, since it may neither wait nor use stale
 * entries. */
static void stop_direct_loads(void) {
    atomic_compare_exchange_strong(&guard.mode, &(GuardMode){MODE_DIRECT}, MODE_EMPTYING);
    if (guard.mode == MODE_EMPTYING) {
        for (size_t i = 0; i < GUARD_ENTRIES; i++) {
            atomic_store_explicit(&guard_table[i], 0, memory_order_relaxed);
        }
        atomic_compare_exchange_strong(&guard.mode, &(GuardMode){MODE_EMPTYING}, MODE_COPYING);
    }
}

static void rest_after_fault(void) {
    guard.direct_again_at = clock_now() + PAUSE_AFTER_FAULT;
    stop_direct_loads();
}

void guard_install(Address host) {
    if (!atomic_exchange(&guard.is_installed, true)) {
        own_memory_prepare();
        guard.has_key = pthread_key_create(&guard.borrowed_stack, NULL) == 0;
        guard.handles_faults = host && fault_handler_install(host, rest_after_fault);
        guard_refresh();
    }
}

void guard_add_permanent(Address start, const volatile Address *end) {
    size_t count = guard.permanent_count;
    for (size_t i = 0; i < count; i++) {
        if (guard.permanent[i].start == start) {
            return;
        }
    }
    if (count < MOST_PERMANENT) {
        guard.permanent[count].start = start;
        guard.permanent[count].end = end;
        guard.permanent_count = count + 1;
    }
}

static int add_segments_if_inside(struct dl_phdr_info *library, size_t size, void *inside) {
    (void)size;
    const Elf64_Phdr *first = library->dlpi_phdr, *end = first + library->dlpi_phnum;
    bool found = false;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        found |= segment->p_type == PT_LOAD &&
                 (Address)inside - (library->dlpi_addr + segment->p_vaddr) < segment->p_memsz;
    }
    for (const Elf64_Phdr *segment = first; found && segment < end; segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) && guard.permanent_count < MOST_PERMANENT) {
            Address start = library->dlpi_addr + segment->p_vaddr;
            guard.permanent[guard.permanent_count].fixed_end = start + segment->p_memsz;
            guard_add_permanent(start, &guard.permanent[guard.permanent_count].fixed_end);
        }
    }
    return found;
}

void guard_add_permanent_library(Address inside) {
    dl_iterate_phdr(add_segments_if_inside, (void *)inside);
}

/* NULL outside a batch. */
static CopyCache *batch_cache(void) {
    HandlerStack *stack = handler_stack_current();
    stack = stack || !guard.has_key ? stack : pthread_getspecific(guard.borrowed_stack);
    return stack ? (CopyCache *)stack->scratch : NULL;
}

static void check_handlers(void) {
    if (guard.handles_faults && !fault_handler_is_in_front()) {
        guard.handles_faults = false;
    }
    if (!guard.handles_faults || guard.mode == MODE_EMPTYING) {
        stop_direct_loads();
    } else if (guard.mode == MODE_COPYING && clock_now() >= guard.direct_again_at) {
        atomic_compare_exchange_strong(&guard.mode, &(GuardMode){MODE_COPYING}, MODE_DIRECT);
    }
}

void guard_forget_copies(void) {
    atomic_thread_fence(memory_order_acquire);
    CopyCache *cache = batch_cache();
    if (cache) {
        memset(cache->starts, 0, sizeof cache->starts);
    }
}

void guard_refresh(void) {
    check_handlers();
    guard_forget_copies();
}

void guard_begin(void) {
    check_handlers();
    CopyCache *cache = batch_cache();
    HandlerStack *stack = !cache && guard.has_key && guard.mode != MODE_DIRECT ? handler_stack_take() : NULL;
    if (cache) {
        cache->depth++;
    } else if (stack && pthread_setspecific(guard.borrowed_stack, stack) == 0) {
        ((CopyCache *)stack->scratch)->depth = 1;
    } else if (stack) {
        handler_stack_release(stack);
    }
    guard_forget_copies();
}

void guard_end(void) {
    atomic_thread_fence(memory_order_acquire);
    HandlerStack *stack = guard.has_key ? pthread_getspecific(guard.borrowed_stack) : NULL;
    if (stack && --((CopyCache *)stack->scratch)->depth == 0) {
        pthread_setspecific(guard.borrowed_stack, NULL);
        handler_stack_release(stack);
    }
}

bool guard_is_slow(void) {
    return !guard.handles_faults;
}

static bool is_permanent(Address address) {
    for (size_t i = 0, count = guard.permanent_count; i < count; i++) {
        if (address >= guard.permanent[i].start && address < *guard.permanent[i].end) {
            return true;
        }
    }
    return false;
}

/* sigprocmask reads the new mask before it rejects the invalid operation, so it fails with EFAULT on a bad
 * address and with EINVAL on a good one. No seccomp profile forbids this call. */
static bool kernel_can_read(Address address) {
    enum { NO_OPERATION = -1 };
    return bare_system_call(SYS_rt_sigprocmask, NO_OPERATION, (long)(address - address % WORD), 0,
                            sizeof(uint64_t)) == -EINVAL;
}

static _Atomic uint64_t *list_page(Address address) {
    _Atomic uint64_t *entry = &guard_table[address / GUARD_ENTRY_SPAN % GUARD_ENTRIES];
    uint64_t old = *entry, high = address / GUARD_ENTRY_SPAN / GUARD_ENTRIES;
    uint64_t neighbours = old >> 32 == high ? old : high << 32;
    atomic_compare_exchange_strong(entry, &old, neighbours | UINT64_C(1) << address / GUARD_PAGE % 32);
    return entry;
}

static void copy_directly(uint8_t *to, Address from, size_t size) {
    GUARDED_COPY(to, from, size);
    if (size) {
        memset(to, 0, size);
    }
}

static void copy_by_kernel(uint8_t *to, Address from, size_t size) {
    CopyCache *cache = batch_cache();
    Address start = from - from % BLOCK;
    if (!cache || from + size > start + BLOCK) {
        own_memory_read(to, from, size);
        return;
    }
    size_t slot = hash_word(0, start) >> (64 - BLOCK_BITS);
    if (cache->starts[slot] != start) {
        own_memory_read(cache->blocks[slot], start, BLOCK);
        cache->starts[slot] = start;
    }
    memcpy(to, cache->blocks[slot] + from % BLOCK, size);
}

static void copy_within_page(uint8_t *to, Address from, size_t size) {
    if (guard_lists(from, size)) {
        copy_directly(to, from, size);
    } else if (is_permanent(from)) {
        list_page(from);
        copy_directly(to, from, size);
    } else if (from >= GUARD_PAGE && guard.mode != MODE_DIRECT) {
        copy_by_kernel(to, from, size);
    } else if (from >= GUARD_PAGE && kernel_can_read(from)) {
        _Atomic uint64_t *entry = list_page(from);
        if (guard.mode == MODE_DIRECT) {
            copy_directly(to, from, size);
        } else { /* the table may have been emptied before the page was listed */
            *entry = 0;
            copy_by_kernel(to, from, size);
        }
    } else {
        memset(to, 0, size);
    }
}

void guard_copy(void *to, Address from, size_t size) {
    for (size_t done = 0, count; done < size; done += count) {
        count = MIN(size - done, GUARD_PAGE - (from + done) % GUARD_PAGE);
        copy_within_page((uint8_t *)to + done, from + done, count);
    }
}

Address guard_load_unlisted(Address address, size_t size) {
    Address value = 0;
    guard_copy(&value, address, size); /* the processor is little-endian */
    return value;
}

void guard_copy_string(char *to, Address from, size_t capacity) {
    size_t length = 0;
    while (from && length + 1 < capacity && (to[length] = (char)load_u8(from + length))) {
        length++;
    }
    to[length] = '\0';
}
