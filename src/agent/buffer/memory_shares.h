/* How `memlimit` is divided, in 32nds. Each part keeps within its share, so the hard limit of base/memory.h is
 * rarely reached. Few shares are ever full, and what they leave unused covers a table while it doubles. */
#pragma once

#include "options/options.h"

typedef enum {
    SHARE_URGENT_RINGS = 5,
    SHARE_RINGS = 2,
    SHARE_STACK_TRIE = 2,
    SHARE_LIVE = 1, /* for tracked objects, and once more for tracked native blocks */
    SHARE_THREADS = 3,
    SHARE_KERNEL_BUFFERS = 2,
    SHARE_SYMBOLS = 6,
    SHARE_NAMES = 6,
    SHARE_QUEUE = 3,
    SHARE_BATCH = 1,
    SHARE_CODE = 1,
} Share;

/* For allocations whose size does not depend on the limit, and for tables that are left from an earlier
 * recording with a higher limit. */
enum { UNSHARED_BYTES = 1728 * 1024 };

static inline size_t share_of(const Options *options, Share share) {
    return (options->memory_limit - UNSHARED_BYTES) / 32 * share;
}
