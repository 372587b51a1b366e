/* What many threads update is split into stripes, each in cache lines of its own, so that cores do not wait for
 * each other. Threads can share a stripe, so its updates are still atomic. */
#pragma once

#include <pthread.h>

#include "base/hash.h"

enum { STRIPES = 32 };

/* The calling thread's, which never changes. Safe in a signal handler. */
static inline unsigned own_stripe(void) {
    return (unsigned)(hash_word(hash_word(0, (uintptr_t)pthread_self()), 0) % STRIPES);
}
