/* The JVM announces only Java threads. The watcher finds the rest in /proc, and frees the clocks of the dead.
 *
 * A native thread can come and go between two looks. For those there is the net: one timer on the whole
 * process's clock, whose signal goes to the running thread (since Linux 6.3). It may instead wake a sleeping
 * one, so it is cast only while CPU time is going missing. */
#include <errno.h>

#include "agent/sources/cpu/sampler.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/thread.h"

#define BUSY_PERIOD (20 * MILLISECOND)
#define STEADY_PERIOD (60 * MILLISECOND) /* once no thread has been found, or missed, for NET_PATIENCE */
#define IDLE_PERIOD (200 * MILLISECOND)
#define FULL_SCAN_PERIOD SECOND
#define DORMANT_PERIOD (500 * MILLISECOND) /* once the process has been idle for NET_PATIENCE */
#define DORMANT_SCAN_DELAY (9 * SECOND)
#define NET_PATIENCE (2 * SECOND)

/* However many threads there are, looking at them takes at most a hundredth of a core. */
enum { REST_FOR_WORK = 100 };

typedef struct Scanner {
    CpuSampler *sampler;
    ThreadTable *threads;
    pthread_t thread;
    atomic_bool is_stopping;
    uint32_t scan;
    uint64_t full_scan_due, last_find, last_work, reviewed_at, review_due;
    bool is_idle;
    bool reported_timers, reported_perf, reported_signal, reported_slots, reported_counters;

    bool has_stale_clocks, lacks_signal;

    bool has_net;
    CpuTimer net;
    uint64_t net_until; /* 0 while it is not cast */
    uint64_t cpu, explained, netted, missing;
} Scanner;

/* A thread that has used this much CPU time since it left Java is not being taken down: it has only detached.
 */
static bool is_native(const Scanner *scanner, uint32_t number) {
    const ThreadSlot *slot = &scanner->threads->slots[number];
    uint64_t left_at = scanner->sampler->clocks[number].left_java_at;
    return !slot->java_id ||
           (slot->has_left_java && clock_read(clock_of_thread(slot->os_id)) > left_at + 20 * MILLISECOND);
}

static void notice_thread(Scanner *scanner, pid_t tid, bool thorough) {
    ThreadTable *threads = scanner->threads;
    char name[THREAD_NAME_SIZE];
    pthread_mutex_lock(&threads->lock);
    uint32_t number = thread_table_find(threads, tid);
    ThreadSlot *slot = &threads->slots[number];
    bool is_full = !threads->free && threads->used == threads->capacity;
    if (number == OTHER_THREADS && is_full) {
        overflow_add(&threads->overflow, tid, 0);
    } else if (number == OTHER_THREADS) {
        proc_thread_name(tid, name);
        bool is_expected = scanner->scan == 1 || text_starts_with(text_of(name), "jplumb ");
        scanner->last_find = is_expected ? scanner->last_find : clock_now();
        number = *name ? clocks_admit(scanner->sampler, tid, name) : OTHER_THREADS;
    } else if (thorough && is_native(scanner, number) && atomic_exchange(&slot->sampled, false)) {
        proc_thread_name(tid, name);
        if (*name) {
            thread_table_name_native(threads, number, name);
        }
    }
    if (thorough) {
        clocks_calm(scanner->sampler, number);
    }
    scanner->sampler->clocks[number].last_scan = scanner->scan;
    pthread_mutex_unlock(&threads->lock);
}

static void forget_ended_overflow(ThreadTable *threads) {
    for (uint32_t place = 0, count = 1; count && place < threads->overflow.capacity; place++) {
        pthread_mutex_lock(&threads->lock);
        count = threads->overflow.count;
        pid_t tid = count ? threads->overflow.threads[place].tid : 0;
        if (tid && !clock_read(clock_of_thread(tid))) {
            overflow_remove(&threads->overflow, tid);
        }
        pthread_mutex_unlock(&threads->lock);
    }
}

static void scan(Scanner *scanner, bool thorough) {
    ThreadTable *threads = scanner->threads;
    Buffer tids = {0};
    proc_list_threads(&tids);
    scanner->scan++;
    for (size_t i = 0; i < BUFFER_COUNT(&tids, pid_t); i++) {
        notice_thread(scanner, BUFFER_ITEMS(&tids, pid_t)[i], thorough);
    }
    buffer_free(&tids);
    if (thorough) {
        forget_ended_overflow(threads);
    }
    for (uint32_t number = OTHER_THREADS + 1; number < threads->used; number++) {
        pthread_mutex_lock(&threads->lock);
        ThreadSlot *slot = &threads->slots[number];
        bool unlisted = slot->state == SLOT_LIVE && scanner->sampler->clocks[number].last_scan != scanner->scan;
        if (unlisted && !slot_read_clock(slot)) { /* a listing can skip threads while others end */
            clocks_retire(scanner->sampler, number);
        }
        pthread_mutex_unlock(&threads->lock);
    }
}

static bool is_dormant(const Scanner *scanner, uint64_t now) {
    return now > scanner->last_work + NET_PATIENCE;
}

static void look(Scanner *scanner, uint64_t now) {
    pthread_mutex_lock(&scanner->threads->lock);
    size_t known = scanner->threads->by_tid.count;
    pthread_mutex_unlock(&scanner->threads->lock);
    bool full = now >= scanner->full_scan_due + (is_dormant(scanner, now) ? DORMANT_SCAN_DELAY : 0);
    uint64_t own_cpu = full ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    if (full || proc_count_threads() != known) {
        scan(scanner, full);
    }
    if (full) {
        scanner->full_scan_due = now + clock_rest_after(own_cpu, FULL_SCAN_PERIOD);
    }
}

/* Returns the CPU time that the process has used since the last call. */
static uint64_t tend_net(Scanner *scanner, uint64_t now) {
    const CpuSampler *sampler = scanner->sampler;
    uint64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID) - scanner->cpu;
    uint64_t explained = sampler->explained - scanner->explained;
    uint64_t netted = sampler->netted - scanner->netted;
    scanner->cpu += cpu;
    scanner->explained += explained;
    scanner->netted += netted;
    if (!sampler->is_on) {
        return cpu;
    }
    explained += cpu / 50;
    scanner->missing = MAX(scanner->missing + cpu, explained) - explained;

    bool beyond_chance =
        scanner->missing > 6 * MAX(sampler->interval, sampler->tick) && !sampler->timer_failure;
    if (scanner->has_net && (beyond_chance || (netted && scanner->net_until))) {
        if (!scanner->net_until && sandbox_allows(SANDBOX_TIMER_SET)) {
            cpu_timer_set(scanner->net, sampler->interval, sampler->interval);
        }
        scanner->net_until = now + NET_PATIENCE;
        scanner->missing = 0;
    } else if (scanner->net_until && now > scanner->net_until) {
        if (sandbox_allows(SANDBOX_TIMER_SET)) {
            cpu_timer_set(scanner->net, 0, 0);
        }
        scanner->net_until = 0;
    }
    return cpu;
}

/* The kernel adds up all threads for the process's clock, so with thousands it is read less often. */
static void review_load(Scanner *scanner, uint64_t now) {
    bool has_many = scanner->threads->used > FEW_THREADS;
    uint64_t own_cpu = has_many ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    scanner->is_idle = tend_net(scanner, now) < (now - scanner->reviewed_at) / 50;
    scanner->last_work = scanner->is_idle ? scanner->last_work : now;
    scanner->reviewed_at = now;
    scanner->review_due = has_many ? now + clock_rest_after(own_cpu, 0) : 0;
}

static void make_net(Scanner *scanner) {
    const CpuSampler *sampler = scanner->sampler;
    if (scanner->has_net) {
        cpu_timer_delete(scanner->net);
    }
    scanner->net_until = 0;
    scanner->has_net =
        !sampler->options->user_only && cpu_timer_create(&scanner->net, 0, sampler->signals.process, COOKIE);
}

/* Gives up a signal that another library has taken, unless the user chose it, and descriptors that the
 * application may need. */
static void make_way(Scanner *scanner) {
    CpuSampler *sampler = scanner->sampler;
    ThreadTable *threads = scanner->threads;
    pthread_mutex_lock(&threads->lock);
    unsigned moves = sampler->signals.moves;
    int for_wall = sampler->buffers->wall_signal;
    scanner->lacks_signal = sampler->options->signal ? !signals_still_ours(sampler->signals.thread)
                                                     : !signals_move(&sampler->signals);
    if (sampler->uses_perf || sampler->counts) {
        clocks_review_share(sampler);
    }
    bool renews = scanner->has_stale_clocks || sampler->signals.moves != moves ||
                  (sampler->share.are_scarce && sampler->descriptors);
    pthread_mutex_unlock(&threads->lock);
    if (for_wall) { /* 0 is for off, and is not ours to change */
        atomic_compare_exchange_strong(&sampler->buffers->wall_signal, &for_wall, sampler->signals.thread);
    }
    if (sampler->signals.moves != moves) {
        make_net(scanner);
    }
    scanner->has_stale_clocks = false;
    for (uint32_t number = OTHER_THREADS + 1; renews && number < threads->used; number++) {
        pthread_mutex_lock(&threads->lock);
        scanner->has_stale_clocks |= !clocks_renew(sampler, number);
        pthread_mutex_unlock(&threads->lock);
    }
}

static bool is_news(bool *reported, bool condition) {
    bool news = condition && !*reported;
    *reported |= condition;
    return news;
}

/* From here, because a log can block, and an application's thread must not. */
static void report(Scanner *scanner) {
    const CpuSampler *sampler = scanner->sampler;
    if (is_news(&scanner->reported_timers, (errno = sampler->timer_failure))) {
        scanner->reported_perf = true;
        log_message(LOG_WARN, "some threads have no CPU timer (%m), and their samples are counted as lost; %s",
                    errno == EPERM ? "allow timer_create in the seccomp filter"
                                   : "raise RLIMIT_SIGPENDING (ulimit -i)");
    }
    if (is_news(&scanner->reported_perf, (errno = sampler->perf_failure))) {
        log_message(LOG_INFO, "some threads use CPU timers, without kernel frames, because %s",
                    errno == EMFILE ? "descriptors are scarce (ulimit -n)" : "perf refused them");
    }
    if (is_news(&scanner->reported_counters, (errno = sampler->counter_failure))) {
        log_message(LOG_WARN, "the events of some threads are not counted (%m)%s",
                    errno == EMFILE ? "; raise `ulimit -n`" : "");
    }
    if (is_news(&scanner->reported_slots, scanner->threads->used == scanner->threads->capacity)) {
        log_message(LOG_WARN,
                    "there are more threads than 'memlimit' has room for; the rest are sampled more coarsely");
    }
    if (is_news(&scanner->reported_signal, scanner->lacks_signal)) {
        log_message(LOG_WARN,
                    "another library has taken signal %d, and samples may go missing; choose another "
                    "with 'signal'",
                    sampler->signals.thread);
    }
}

/* While we hold descriptors, it must not be long enough for the application to use up the others. */
static uint64_t choose_rest(Scanner *scanner, uint64_t now) {
    bool idle = scanner->is_idle;
    CpuSampler *sampler = scanner->sampler;
    pthread_mutex_lock(&scanner->threads->lock);
    uint64_t safe = sampler->descriptors ? sampler->share.time_to_run_out : UINT64_MAX;
    pthread_mutex_unlock(&scanner->threads->lock);
    bool steady = !scanner->net_until && !scanner->has_stale_clocks && now > scanner->last_find + NET_PATIENCE;
    sampler->scanner_is_idle = idle && safe < DORMANT_PERIOD;
    return is_dormant(scanner, now) ? DORMANT_PERIOD
           : idle                   ? IDLE_PERIOD
           : steady                 ? MAX(MIN(STEADY_PERIOD, safe), BUSY_PERIOD)
                                    : BUSY_PERIOD;
}

static void *run(void *argument) {
    Scanner *scanner = argument;
    for (uint64_t rest = BUSY_PERIOD, look_due = 0;;) {
        bool is_woken = wake_event_wait(&scanner->sampler->scanner_wake, clock_now() + rest);
        uint64_t now = clock_now();
        make_way(scanner); /* also at the end, for the samples of a signal that was just taken */
        if (scanner->is_stopping) {
            break;
        }
        if (now >= look_due) {
            uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
            look(scanner, now);
            uint64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID) - own_cpu;
            look_due = now + MIN(REST_FOR_WORK * work, FULL_SCAN_PERIOD);
        }
        polled_sweep(scanner->sampler, now);
        scanner->is_idle &= !is_woken;
        if (now >= scanner->review_due) {
            review_load(scanner, now);
        }
        report(scanner);
        rest = choose_rest(scanner, now);
        rest = is_woken ? BUSY_PERIOD : rest;
    }
    report(scanner);
    return NULL;
}

static void free_watcher(Scanner *scanner) {
    if (scanner->has_net) {
        cpu_timer_delete(scanner->net);
    }
    memory_free(scanner, sizeof *scanner);
}

bool scanner_start(CpuSampler *sampler, Error *error) {
    Scanner *scanner = memory_allocate(sizeof *scanner);
    if (!scanner) {
        return fail(error, "out of memory");
    }
    scanner->sampler = sampler;
    scanner->last_work = scanner->reviewed_at = clock_now();
    scanner->threads = &sampler->buffers->threads;
    make_net(scanner);
    scan(scanner, false);
    scanner->cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    scanner->explained = sampler->explained;
    if (!thread_start(&scanner->thread, "jplumb watcher", run, scanner, error)) {
        free_watcher(scanner);
        return false;
    }
    sampler->scanner = scanner;
    return true;
}

void scanner_stop(CpuSampler *sampler) {
    if (sampler->scanner) {
        sampler->scanner->is_stopping = true;
        wake_event_signal(&sampler->scanner_wake);
        pthread_join(sampler->scanner->thread, NULL);
        free_watcher(sampler->scanner);
        sampler->scanner = NULL;
    }
}
