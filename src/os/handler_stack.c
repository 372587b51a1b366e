#include "os/handler_stack.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/min_max.h"

/* There are more than CPUs, because a thread can be preempted in the handler. */
enum { FOR_EACH_CPU = 8, FEWEST = 32, MOST = 256 };

/* Global, because the signal handler needs it for as long as the process lives. */
static struct {
    HandlerStack *_Atomic stacks; /* stored last, and loaded first */
    size_t count, cpus;
} pool;

bool handler_stacks_init(void) {
    if (pool.stacks) {
        return true;
    }
    pool.cpus = MAX((size_t)sysconf(_SC_NPROCESSORS_ONLN), 1);
    pool.count = MIN(FEWEST + FOR_EACH_CPU * pool.cpus, MOST);
    size_t size = pool.count * sizeof(HandlerStack);
    void *stacks = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks != MAP_FAILED) {
        madvise(stacks, size, MADV_NOHUGEPAGE);
        pool.stacks = stacks;
    }
    return pool.stacks != NULL;
}

/* Each thread starts its search at an index that comes from its own stack's address, so that threads seldom
 * contend. */
HandlerStack *handler_stack_take(void) {
    HandlerStack *stacks = pool.stacks;
    size_t first = stacks ? ((uintptr_t)__builtin_frame_address(0) >> 20) % pool.cpus : 0;
    for (size_t i = 0; stacks && i < pool.count; i++) {
        HandlerStack *stack = &stacks[(first + i) % pool.count];
        /* Pairs with the release in handler_stack_release. */
        if (!atomic_exchange_explicit(&stack->is_taken, true, memory_order_acquire)) {
            return stack;
        }
    }
    return NULL;
}

HandlerStack *handler_stack_current(void) {
    HandlerStack *stacks = pool.stacks;
    size_t index = ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)stacks) / sizeof *stacks;
    return stacks && index < pool.count ? &stacks[index] : NULL;
}
