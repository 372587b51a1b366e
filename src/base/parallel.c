#include "base/parallel.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "base/min_max.h"

enum { STACK_SIZE = 1024 * 1024 };

/* Global, because the cores are. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t threads;
    bool has_started;
    Work *waiting; /* a list of those with items that have not begun, oldest first */
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .threads = 1};

static Work **link_to(const Work *work) {
    Work **link = &pool.waiting;
    while (*link != work) {
        link = &(*link)->next;
    }
    return link;
}

/* With the lock held. Runs the next item, or waits for a change if `work` is NULL. */
static void take_turn(Work *work) {
    if (!work) {
        pthread_cond_wait(&pool.changed, &pool.lock);
        return;
    }
    size_t item = work->begun++;
    if (work->begun == work->count) {
        *link_to(work) = work->next;
    }
    pthread_mutex_unlock(&pool.lock);
    work->run(work->state, item);
    pthread_mutex_lock(&pool.lock);
    if (++work->ended == work->count) {
        pthread_cond_broadcast(&pool.changed);
    }
}

static _Noreturn void *serve(void *unused) {
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        take_turn(pool.waiting);
    }
}

/* If some can't start, parallel_finish does their share. Signals are left to the first thread, but for faults.
 */
static void start_threads(void) {
    sigset_t mask, callers_mask;
    sigfillset(&mask);
    sigdelset(&mask, SIGSEGV);
    sigdelset(&mask, SIGBUS);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_sigmask(SIG_SETMASK, &mask, &callers_mask);
    for (size_t i = 1; i < pool.threads; i++) {
        pthread_create(&(pthread_t){0}, &attributes, serve, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
    pthread_attr_destroy(&attributes);
    pool.has_started = true;
}

void parallel_set_threads(size_t count) {
    pool.threads = MIN(MAX(count, 1), MOST_THREADS);
}

size_t parallel_threads(void) {
    return pool.threads;
}

static void run_here(Work *work) {
    for (; work->ended < work->count; work->ended++) {
        work->run(work->state, work->begun++);
    }
}

void parallel_start(Work *work) {
    if (pool.threads == 1 || !work->count) {
        run_here(work);
        return;
    }
    pthread_mutex_lock(&pool.lock);
    if (!pool.has_started) {
        start_threads();
    }
    *link_to(NULL) = work;
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

void parallel_finish(Work *work) {
    if (pool.threads > 1) {
        pthread_mutex_lock(&pool.lock);
        while (work->ended < work->count) {
            take_turn(work->begun < work->count ? work : pool.waiting);
        }
        pthread_mutex_unlock(&pool.lock);
    }
}

void parallel_for(size_t count, void (*run)(void *state, size_t item), void *state) {
    Work work = {run, state, .count = count};
    if (count == 1) {
        run_here(&work);
    } else {
        parallel_start(&work);
        parallel_finish(&work);
    }
}

typedef struct {
    void (*run)(void *state, size_t first, size_t end);
    void *state;
    size_t count, each;
} Ranges;

static void run_range(void *state, size_t item) {
    const Ranges *ranges = state;
    ranges->run(ranges->state, item * ranges->each, MIN((item + 1) * ranges->each, ranges->count));
}

void parallel_for_ranges(size_t count, void (*run)(void *state, size_t first, size_t end), void *state) {
    enum { RANGES_FOR_EACH_THREAD = 8, SHORTEST = 256 };
    Ranges ranges = {run, state, count, MAX(count / (pool.threads * RANGES_FOR_EACH_THREAD), SHORTEST)};
    parallel_for((count + ranges.each - 1) / ranges.each, run_range, &ranges);
}
