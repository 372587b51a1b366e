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

typedef struct Watcher {
    CpuSampler *sampler;
    Roster *roster;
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
} Watcher;

/* A thread that has used this much CPU time since it left Java is not being taken down: it has only detached.
 */
static bool is_native(const Watcher *watcher, uint32_t number) {
    const ThreadSlot *slot = &watcher->roster->slots[number];
    uint64_t left_at = watcher->sampler->clocks[number].left_java_at;
    return !slot->java_id ||
           (slot->has_left_java && clock_read(clock_of_thread(slot->os_id)) > left_at + 20 * MILLISECOND);
}

static void notice_thread(Watcher *watcher, pid_t tid, bool thorough) {
    Roster *roster = watcher->roster;
    char name[THREAD_NAME_SIZE];
    pthread_mutex_lock(&roster->lock);
    uint32_t number = roster_find(roster, tid);
    ThreadSlot *slot = &roster->slots[number];
    bool is_full = !roster->free && roster->used == roster->capacity;
    if (number == OTHER_THREADS && is_full) {
        overflow_add(&roster->overflow, tid, 0);
    } else if (number == OTHER_THREADS) {
        proc_thread_name(tid, name);
        bool is_expected = watcher->scan == 1 || text_starts_with(text_of(name), "jplumb ");
        watcher->last_find = is_expected ? watcher->last_find : clock_now();
        number = *name ? clocks_admit(watcher->sampler, tid, name) : OTHER_THREADS;
    } else if (thorough && is_native(watcher, number) && atomic_exchange(&slot->sampled, false)) {
        proc_thread_name(tid, name);
        if (*name) {
            roster_name_native(roster, number, name);
        }
    }
    if (thorough) {
        clocks_calm(watcher->sampler, number);
    }
    watcher->sampler->clocks[number].last_scan = watcher->scan;
    pthread_mutex_unlock(&roster->lock);
}

static void forget_ended_overflow(Roster *roster) {
    for (uint32_t place = 0, count = 1; count && place < roster->overflow.capacity; place++) {
        pthread_mutex_lock(&roster->lock);
        count = roster->overflow.count;
        pid_t tid = count ? roster->overflow.threads[place].tid : 0;
        if (tid && !clock_read(clock_of_thread(tid))) {
            overflow_remove(&roster->overflow, tid);
        }
        pthread_mutex_unlock(&roster->lock);
    }
}

static void scan(Watcher *watcher, bool thorough) {
    Roster *roster = watcher->roster;
    Buffer tids = {0};
    proc_list_threads(&tids);
    watcher->scan++;
    for (size_t i = 0; i < BUFFER_COUNT(&tids, pid_t); i++) {
        notice_thread(watcher, BUFFER_ITEMS(&tids, pid_t)[i], thorough);
    }
    buffer_free(&tids);
    if (thorough) {
        forget_ended_overflow(roster);
    }
    for (uint32_t number = OTHER_THREADS + 1; number < roster->used; number++) {
        pthread_mutex_lock(&roster->lock);
        ThreadSlot *slot = &roster->slots[number];
        bool unlisted = slot->state == SLOT_LIVE && watcher->sampler->clocks[number].last_scan != watcher->scan;
        if (unlisted && !roster_read_clock(slot)) { /* a listing can skip threads while others end */
            clocks_retire(watcher->sampler, number);
        }
        pthread_mutex_unlock(&roster->lock);
    }
}

static bool is_dormant(const Watcher *watcher, uint64_t now) {
    return now > watcher->last_work + NET_PATIENCE;
}

static void look(Watcher *watcher, uint64_t now) {
    pthread_mutex_lock(&watcher->roster->lock);
    size_t known = watcher->roster->by_tid.count;
    pthread_mutex_unlock(&watcher->roster->lock);
    bool full = now >= watcher->full_scan_due + (is_dormant(watcher, now) ? DORMANT_SCAN_DELAY : 0);
    uint64_t own_cpu = full ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    if (full || proc_count_threads() != known) {
        scan(watcher, full);
    }
    if (full) {
        watcher->full_scan_due = now + clock_rest_after(own_cpu, FULL_SCAN_PERIOD);
    }
}

/* Returns the CPU time that the process has used since the last call. */
static uint64_t tend_net(Watcher *watcher, uint64_t now) {
    const CpuSampler *sampler = watcher->sampler;
    uint64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID) - watcher->cpu;
    uint64_t explained = sampler->explained - watcher->explained;
    uint64_t netted = sampler->netted - watcher->netted;
    watcher->cpu += cpu;
    watcher->explained += explained;
    watcher->netted += netted;
    if (!sampler->is_on) {
        return cpu;
    }
    explained += cpu / 50;
    watcher->missing = MAX(watcher->missing + cpu, explained) - explained;

    bool beyond_chance =
        watcher->missing > 6 * MAX(sampler->interval, sampler->tick) && !sampler->timer_failure;
    if (watcher->has_net && (beyond_chance || (netted && watcher->net_until))) {
        if (!watcher->net_until && sandbox_allows(SANDBOX_TIMER_SET)) {
            cpu_timer_set(watcher->net, sampler->interval, sampler->interval);
        }
        watcher->net_until = now + NET_PATIENCE;
        watcher->missing = 0;
    } else if (watcher->net_until && now > watcher->net_until) {
        if (sandbox_allows(SANDBOX_TIMER_SET)) {
            cpu_timer_set(watcher->net, 0, 0);
        }
        watcher->net_until = 0;
    }
    return cpu;
}

/* The kernel adds up all threads for the process's clock, so with thousands it is read less often. */
static void review_load(Watcher *watcher, uint64_t now) {
    bool has_many = watcher->roster->used > FEW_THREADS;
    uint64_t own_cpu = has_many ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    watcher->is_idle = tend_net(watcher, now) < (now - watcher->reviewed_at) / 50;
    watcher->last_work = watcher->is_idle ? watcher->last_work : now;
    watcher->reviewed_at = now;
    watcher->review_due = has_many ? now + clock_rest_after(own_cpu, 0) : 0;
}

static void make_net(Watcher *watcher) {
    const CpuSampler *sampler = watcher->sampler;
    if (watcher->has_net) {
        cpu_timer_delete(watcher->net);
    }
    watcher->net_until = 0;
    watcher->has_net =
        !sampler->options->user_only && cpu_timer_create(&watcher->net, 0, sampler->signals.process, COOKIE);
}

/* Gives up a signal that another library has taken, unless the user chose it, and descriptors that the
 * application may need. */
static void make_way(Watcher *watcher) {
    CpuSampler *sampler = watcher->sampler;
    Roster *roster = watcher->roster;
    pthread_mutex_lock(&roster->lock);
    unsigned moves = sampler->signals.moves;
    int for_wall = sampler->inbox->wall_signal;
    watcher->lacks_signal = sampler->options->signal ? !signals_still_ours(sampler->signals.thread)
                                                     : !signals_move(&sampler->signals);
    if (sampler->uses_perf || sampler->counts) {
        clocks_review_share(sampler);
    }
    bool renews = watcher->has_stale_clocks || sampler->signals.moves != moves ||
                  (sampler->share.are_scarce && sampler->descriptors);
    pthread_mutex_unlock(&roster->lock);
    if (for_wall) { /* 0 is for off, and is not ours to change */
        atomic_compare_exchange_strong(&sampler->inbox->wall_signal, &for_wall, sampler->signals.thread);
    }
    if (sampler->signals.moves != moves) {
        make_net(watcher);
    }
    watcher->has_stale_clocks = false;
    for (uint32_t number = OTHER_THREADS + 1; renews && number < roster->used; number++) {
        pthread_mutex_lock(&roster->lock);
        watcher->has_stale_clocks |= !clocks_renew(sampler, number);
        pthread_mutex_unlock(&roster->lock);
    }
}

static bool is_news(bool *reported, bool condition) {
    bool news = condition && !*reported;
    *reported |= condition;
    return news;
}

/* From here, because a log can block, and an application's thread must not. */
static void report(Watcher *watcher) {
    const CpuSampler *sampler = watcher->sampler;
    if (is_news(&watcher->reported_timers, (errno = sampler->timer_failure))) {
        watcher->reported_perf = true;
        log_message(LOG_WARN, "some threads have no CPU timer (%m), and their samples are counted as lost; %s",
                    errno == EPERM ? "allow timer_create in the seccomp filter"
                                   : "raise RLIMIT_SIGPENDING (ulimit -i)");
    }
    if (is_news(&watcher->reported_perf, (errno = sampler->perf_failure))) {
        log_message(LOG_INFO, "some threads use CPU timers, without kernel frames, because %s",
                    errno == EMFILE ? "descriptors are scarce (ulimit -n)" : "perf refused them");
    }
    if (is_news(&watcher->reported_counters, (errno = sampler->counter_failure))) {
        log_message(LOG_WARN, "the events of some threads are not counted (%m)%s",
                    errno == EMFILE ? "; raise `ulimit -n`" : "");
    }
    if (is_news(&watcher->reported_slots, watcher->roster->used == watcher->roster->capacity)) {
        log_message(LOG_WARN,
                    "there are more threads than 'memlimit' has room for; the rest are sampled more coarsely");
    }
    if (is_news(&watcher->reported_signal, watcher->lacks_signal)) {
        log_message(LOG_WARN,
                    "another library has taken signal %d, and samples may go missing; choose another "
                    "with 'signal'",
                    sampler->signals.thread);
    }
}

/* While we hold descriptors, it must not be long enough for the application to use up the others. */
static uint64_t choose_rest(Watcher *watcher, uint64_t now) {
    bool idle = watcher->is_idle;
    CpuSampler *sampler = watcher->sampler;
    pthread_mutex_lock(&watcher->roster->lock);
    uint64_t safe = sampler->descriptors ? sampler->share.time_to_run_out : UINT64_MAX;
    pthread_mutex_unlock(&watcher->roster->lock);
    bool steady = !watcher->net_until && !watcher->has_stale_clocks && now > watcher->last_find + NET_PATIENCE;
    sampler->watcher_is_idle = idle && safe < DORMANT_PERIOD;
    return is_dormant(watcher, now) ? DORMANT_PERIOD
           : idle                   ? IDLE_PERIOD
           : steady                 ? MAX(MIN(STEADY_PERIOD, safe), BUSY_PERIOD)
                                    : BUSY_PERIOD;
}

static void *run(void *argument) {
    Watcher *watcher = argument;
    for (uint64_t rest = BUSY_PERIOD, look_due = 0;;) {
        bool is_woken = bell_wait(&watcher->sampler->watcher_bell, clock_now() + rest);
        uint64_t now = clock_now();
        make_way(watcher); /* also at the end, for the samples of a signal that was just taken */
        if (watcher->is_stopping) {
            break;
        }
        if (now >= look_due) {
            uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
            look(watcher, now);
            uint64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID) - own_cpu;
            look_due = now + MIN(REST_FOR_WORK * work, FULL_SCAN_PERIOD);
        }
        polled_sweep(watcher->sampler, now);
        watcher->is_idle &= !is_woken;
        if (now >= watcher->review_due) {
            review_load(watcher, now);
        }
        report(watcher);
        rest = choose_rest(watcher, now);
        rest = is_woken ? BUSY_PERIOD : rest;
    }
    report(watcher);
    return NULL;
}

static void free_watcher(Watcher *watcher) {
    if (watcher->has_net) {
        cpu_timer_delete(watcher->net);
    }
    memory_free(watcher, sizeof *watcher);
}

bool watcher_start(CpuSampler *sampler, Error *error) {
    Watcher *watcher = memory_allocate(sizeof *watcher);
    if (!watcher) {
        return fail(error, "out of memory");
    }
    watcher->sampler = sampler;
    watcher->last_work = watcher->reviewed_at = clock_now();
    watcher->roster = &sampler->inbox->roster;
    make_net(watcher);
    scan(watcher, false);
    watcher->cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    watcher->explained = sampler->explained;
    if (!thread_start(&watcher->thread, "jplumb watcher", run, watcher, error)) {
        free_watcher(watcher);
        return false;
    }
    sampler->watcher = watcher;
    return true;
}

void watcher_stop(CpuSampler *sampler) {
    if (sampler->watcher) {
        sampler->watcher->is_stopping = true;
        bell_ring(&sampler->watcher_bell);
        pthread_join(sampler->watcher->thread, NULL);
        free_watcher(sampler->watcher);
        sampler->watcher = NULL;
    }
}
