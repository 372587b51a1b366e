/* A pool of stacks for our signal handler, so that it takes no more of a thread's own stack than an empty
 * handler would. Each comes with scratch memory, which code on that stack can find from its stack pointer, with
 * no thread-local variable. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"

/* The stack also has room for two of the kernel's signal frames. */
enum { HANDLER_SCRATCH_SIZE = 68 * 1024, HANDLER_STACK_SIZE = 20 * 1024 + 2 * LARGEST_SIGNAL_FRAME - 64 };

typedef struct {
    alignas(64) uint8_t scratch[HANDLER_SCRATCH_SIZE];
    uint8_t stack[HANDLER_STACK_SIZE];
    alignas(64) atomic_bool is_taken;
} HandlerStack;

/* Makes the pool, unless it exists. It is never freed, and only the pages that get used cost memory. */
bool handler_stacks_init(void);

/* The rest is safe in a signal handler. */

/* NULL if all are taken. */
HandlerStack *handler_stack_take(void);

static inline void handler_stack_release(HandlerStack *stack) {
    atomic_store_explicit(&stack->is_taken, false,
                          memory_order_release); /* pairs with the acquire in handler_stack_take */
}

/* The one that the caller runs on, or NULL. */
HandlerStack *handler_stack_current(void);
