/* How `memlimit` is divided, in 32nds. Each part keeps within its share, so the hard limit of base/memory.h is
 * reached only by accident. Few shares are ever full, and the rest covers tables while they double. */
#pragma once

#include "options/options.h"

typedef enum {
    SHARE_URGENT_RINGS = 5,
    SHARE_RINGS = 2,
    SHARE_STACK_TRIE = 2,
    SHARE_LIVE = 1,
    SHARE_THREADS = 3,
    SHARE_KERNEL_BUFFERS = 2,
    SHARE_SYMBOLS = 6,
    SHARE_NAMES = 6,
    SHARE_QUEUE = 3,
    SHARE_BATCH = 1,
    SHARE_CODE = 1,
} Share;

/* For what does not shrink with the limit, and for tables that an earlier, roomier recording has left. */
enum { UNSHARED_BYTES = 1728 * 1024 };

static inline size_t share_of(const Options *options, Share share) {
    return (options->memory_limit - UNSHARED_BYTES) / 32 * share;
}
