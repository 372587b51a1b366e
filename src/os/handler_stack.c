#include "os/handler_stack.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/min_max.h"

/* There are more than CPUs, because a thread can be preempted in the handler. */
enum { FOR_EACH_CPU = 8, FEWEST = 32, MOST = 256 };

static HandlerStack *_Atomic stacks;
static size_t count, cpus;

bool handler_stacks_init(void) {
    if (stacks) {
        return true;
    }
    cpus = MAX((size_t)sysconf(_SC_NPROCESSORS_ONLN), 1);
    count = MIN(FEWEST + FOR_EACH_CPU * cpus, MOST);
    size_t size = count * sizeof(HandlerStack);
    void *pool = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pool != MAP_FAILED) {
        madvise(pool, size, MADV_NOHUGEPAGE);
        stacks = pool;
    }
    return stacks != NULL;
}

/* Threads begin at different places, by the address of their own stacks, so that they seldom meet. */
HandlerStack *handler_stack_take(void) {
    HandlerStack *pool = stacks;
    size_t first = pool ? ((uintptr_t)__builtin_frame_address(0) >> 20) % cpus : 0;
    for (size_t i = 0; pool && i < count; i++) {
        HandlerStack *stack = &pool[(first + i) % count];
        if (!atomic_exchange_explicit(&stack->is_taken, true, memory_order_acquire)) {
            return stack;
        }
    }
    return NULL;
}

HandlerStack *handler_stack_current(void) {
    HandlerStack *pool = stacks;
    size_t index = ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)pool) / sizeof *pool;
    return pool && index < count ? &pool[index] : NULL;
}
