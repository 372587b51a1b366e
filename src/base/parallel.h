/* Work on all cores, for the command. Until parallel_set_threads is called, all work runs on the calling
 * thread, so the agent, which shares this code, starts no thread for it.
 *
 * Results must not depend on the number of threads. So each item writes only what is its own, and the caller
 * puts the items' results together in their order. */
#pragma once

#include <stddef.h>

enum { MOST_THREADS = 16 };

/* The caller sets `run`, `state` and `count`. The other fields start as zero. */
typedef struct Work {
    void (*run)(void *state, size_t item);
    void *state;
    size_t count;

    size_t begun, ended;
    struct Work *next;
} Work;

/* Including the caller's. They start when there first is work, and last as long as the process. */
void parallel_set_threads(size_t count);
size_t parallel_threads(void);

/* Other threads run the items, while the caller goes on. The work must stay where it is until it is finished.
 */
void parallel_start(Work *work);

/* Helps until all of its items have ended. Work that is zeroed or finished has none left. */
void parallel_finish(Work *work);

void parallel_for(size_t count, void (*run)(void *state, size_t item), void *state);

/* Calls `run` for adjacent ranges that cover [0, count). */
void parallel_for_ranges(size_t count, void (*run)(void *state, size_t first, size_t end), void *state);
