#include "agent/threads/thread_filter.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MOST_TIDS = 1 << 22 }; /* the kernel's limit */

/* Global, because Java code can add threads at any time, even while nothing is recorded. */
static struct {
    atomic_uchar *_Atomic added; /* a bit for each thread id, allocated when the first is added */
} process;

static bool item_matches(const char *item, pid_t tid, const char *name) {
    char *end;
    long first = strtol(item, &end, 10), last = end > item && *end == '-' ? strtol(end + 1, &end, 10) : first;
    return (end > item && !*end && tid >= first && tid <= last) || strcmp(item, name) == 0 ||
           fnmatch(item, name, 0) == 0;
}

bool thread_filter_passes(const char *filter, pid_t tid, const char *name) {
    bool passes = !*filter;
    for (const char *at = filter; !passes && *(at += strspn(at, ";, "));) {
        char item[PATH_MAX];
        size_t length = strcspn(at, ";,"), kept = length;
        while (at[kept - 1] == ' ') {
            kept--;
        }
        snprintf(item, sizeof item, "%.*s", (int)kept, at);
        passes = item_matches(item, tid, name);
        at += length;
    }
    return passes;
}

bool thread_filter_add(pid_t tid) {
    atomic_uchar *fresh = process.added ? NULL : memory_allocate(MOST_TIDS / CHAR_BIT), *none = NULL;
    if (fresh && !atomic_compare_exchange_strong(&process.added, &none, fresh)) {
        memory_free(fresh, MOST_TIDS / CHAR_BIT);
    }
    if (process.added && (unsigned)tid < MOST_TIDS) {
        process.added[tid / CHAR_BIT] |= 1 << tid % CHAR_BIT;
    }
    return process.added != NULL;
}

void thread_filter_remove(pid_t tid) {
    if (thread_filter_has_added(tid)) {
        process.added[tid / CHAR_BIT] &= ~(1 << tid % CHAR_BIT);
    }
}

bool thread_filter_has_added(pid_t tid) {
    return process.added && (unsigned)tid < MOST_TIDS && (process.added[tid / CHAR_BIT] >> tid % CHAR_BIT & 1);
}
