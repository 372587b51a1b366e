/* What many threads update is split into stripes, each in cache lines of its own, so that cores do not wait for
 * each other. Threads can share a stripe, so its updates are still atomic. */
#pragma once

#include <pthread.h>

#include "base/random.h"

enum { STRIPES = 32 };

/* The calling thread's, which never changes. Safe in a signal handler. */
static inline unsigned own_stripe(void) {
    return (unsigned)random_below((uintptr_t)pthread_self(), STRIPES);
}
