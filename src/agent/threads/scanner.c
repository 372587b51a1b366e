#include "agent/threads/scanner.h"

#include "agent/threads/thread_slots.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

#define SETTLING_TIME (2 * SECOND)
#define BUSY_PERIOD (20 * MILLISECOND)
#define STEADY_PERIOD (60 * MILLISECOND) /* once no new thread has been found for SETTLING_TIME */
#define IDLE_PERIOD (200 * MILLISECOND)
#define DORMANT_PERIOD (500 * MILLISECOND) /* once the process has been idle for SETTLING_TIME */
#define FULL_SCAN_PERIOD SECOND
#define DORMANT_SCAN_DELAY (9 * SECOND)

/* However many threads there are, scanning takes at most a hundredth of a core. */
enum { PAUSE_TO_WORK_RATIO = 100 };

typedef struct Scanner {
    ThreadTracker *tracker;
    ThreadTable *table;
    pthread_t thread;
    atomic_bool is_stopping;
    uint32_t scan; /* the number of the last listing */
    uint64_t scan_due, full_scan_due, last_new_thread_at;

    uint64_t process_cpu, cpu_read_at, cpu_read_due, last_busy_at;
    bool is_idle;

    bool has_stale_clocks, lacks_signal;
    bool reported_signal, reported_slots;
} Scanner;

/* A thread that has used this much CPU time since it left Java is not ending: it has only detached. */
static bool is_native(const ThreadSlot *slot) {
    return !slot->java_id || (slot->has_left_java &&
                              clock_read(clock_of_thread(slot->os_id)) > slot->left_java_at + 20 * MILLISECOND);
}

static void visit_thread(Scanner *scanner, pid_t tid, bool is_full_scan) {
    ThreadTable *table = scanner->table;
    char name[THREAD_NAME_SIZE];
    pthread_mutex_lock(&table->lock);
    uint32_t number = thread_table_find(table, tid);
    ThreadSlot *slot = &table->slots[number];
    bool is_full = !table->free && table->used == table->capacity;
    if (number == OTHER_THREADS && is_full) {
        overflow_add(&table->overflow, tid, 0);
    } else if (number == OTHER_THREADS) {
        proc_thread_name(tid, name);
        bool is_expected = scanner->scan == 1 || is_own_thread(name);
        scanner->last_new_thread_at = is_expected ? scanner->last_new_thread_at : clock_now();
        number = *name ? thread_slots_add(scanner->tracker, tid, name) : OTHER_THREADS;
    } else if (is_full_scan && is_native(slot) && atomic_exchange(&slot->sampled, false)) {
        proc_thread_name(tid, name);
        if (*name) {
            thread_table_name_native(table, number, name);
        }
    }
    if (is_full_scan) {
        FOR_EACH_LISTENER(listener, scanner->tracker, checked) {
            listener->hooks->checked(listener->state, number);
        }
    }
    table->slots[number].last_scan = scanner->scan;
    pthread_mutex_unlock(&table->lock);
}

static void remove_ended_overflow(ThreadTable *table) {
    for (uint32_t index = 0, count = 1; count && index < table->overflow.capacity; index++) {
        pthread_mutex_lock(&table->lock);
        count = table->overflow.count;
        pid_t tid = count ? table->overflow.threads[index].tid : 0;
        if (tid && !clock_read(clock_of_thread(tid))) {
            overflow_remove(&table->overflow, tid);
        }
        pthread_mutex_unlock(&table->lock);
    }
}

/* A full scan also renames native threads, and has the listeners check each thread. */
static void scan(Scanner *scanner, bool is_full_scan) {
    ThreadTable *table = scanner->table;
    Buffer tids = {0};
    proc_list_threads(&tids);
    scanner->scan++;
    for (size_t i = 0; i < BUFFER_COUNT(&tids, pid_t); i++) {
        visit_thread(scanner, BUFFER_ITEMS(&tids, pid_t)[i], is_full_scan);
    }
    buffer_free(&tids);
    if (is_full_scan) {
        remove_ended_overflow(table);
    }
    for (uint32_t number = OTHER_THREADS + 1; number < table->used; number++) {
        pthread_mutex_lock(&table->lock);
        ThreadSlot *slot = &table->slots[number];
        bool unlisted = slot->state == SLOT_LIVE && slot->last_scan != scanner->scan;
        if (unlisted && !slot_read_clock(slot)) { /* a listing can skip threads while others end */
            thread_slots_remove(scanner->tracker, number);
        }
        perf_descriptors_unlock_and_close(&scanner->tracker->descriptors, &table->lock);
    }
}

static bool is_dormant(const Scanner *scanner, uint64_t now) {
    return now > scanner->last_busy_at + SETTLING_TIME;
}

static void scan_if_needed(Scanner *scanner, uint64_t now) {
    pthread_mutex_lock(&scanner->table->lock);
    size_t known = scanner->table->by_tid.count;
    pthread_mutex_unlock(&scanner->table->lock);
    bool full = now >= scanner->full_scan_due + (is_dormant(scanner, now) ? DORMANT_SCAN_DELAY : 0);
    if (now < scanner->scan_due || !(full || proc_count_threads() != known)) {
        return;
    }
    uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    scan(scanner, full);
    uint64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID) - own_cpu;
    scanner->scan_due = now + MIN(PAUSE_TO_WORK_RATIO * work, FULL_SCAN_PERIOD);
    if (full) {
        scanner->full_scan_due = now + clock_pause_after(own_cpu, FULL_SCAN_PERIOD);
    }
}

/* To read the process's CPU clock, the kernel adds up all threads. So with thousands of them it is read less
 * often. */
static void read_process_cpu(Scanner *scanner, ScanTick *tick) {
    bool has_many = scanner->table->used > FEW_THREADS;
    uint64_t own_cpu = has_many ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    tick->has_process_cpu = true;
    tick->process_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID) - scanner->process_cpu;
    scanner->process_cpu += tick->process_cpu;
    scanner->is_idle = tick->process_cpu < (tick->now - scanner->cpu_read_at) / 50;
    scanner->last_busy_at = scanner->is_idle ? scanner->last_busy_at : tick->now;
    scanner->cpu_read_at = tick->now;
    scanner->cpu_read_due = has_many ? tick->now + clock_pause_after(own_cpu, 0) : 0;
}

/* Changes to another signal if a library has taken ours, unless the user chose it. Then has the listeners
 * replace the clocks that use the old signal, or descriptors that the application may need. */
static void check_signals_and_descriptors(Scanner *scanner) {
    ThreadTracker *tracker = scanner->tracker;
    ThreadTable *table = scanner->table;
    pthread_mutex_lock(&table->lock);
    unsigned moves = tracker->signals.moves;
    scanner->lacks_signal = tracker->options->signal ? !signals_still_ours(tracker->signals.thread)
                                                     : !signals_move(&tracker->signals);
    perf_descriptors_review(&tracker->descriptors);
    bool must_renew = scanner->has_stale_clocks || tracker->signals.moves != moves ||
                      (tracker->descriptors.share.are_scarce && tracker->descriptors.count);
    pthread_mutex_unlock(&table->lock);
    scanner->has_stale_clocks = false;
    for (uint32_t number = OTHER_THREADS + 1; must_renew && number < table->used; number++) {
        pthread_mutex_lock(&table->lock);
        FOR_EACH_LISTENER(listener, tracker, renew) {
            scanner->has_stale_clocks |= !listener->hooks->renew(listener->state, number);
        }
        pthread_mutex_unlock(&table->lock);
    }
}

/* Warnings come from this thread, because a log can block, and an application's thread must not. */
static void tick_and_warn(Scanner *scanner, ScanTick *tick) {
    FOR_EACH_LISTENER(listener, scanner->tracker, tick) {
        listener->hooks->tick(listener->state, tick);
    }
    if (!scanner->reported_slots && scanner->table->used == scanner->table->capacity) {
        scanner->reported_slots = true;
        log_message(LOG_WARN,
                    "there are more threads than 'memlimit' has room for; the rest are sampled more coarsely");
    }
    if (!scanner->reported_signal && scanner->lacks_signal) {
        scanner->reported_signal = true;
        log_message(LOG_WARN,
                    "another library has taken signal %d, and samples may go missing; choose another "
                    "with 'signal'",
                    scanner->tracker->signals.thread);
    }
}

/* How long the application needs to use up the descriptors that we do not hold. */
static uint64_t safe_sleep(const ThreadTracker *tracker) {
    return tracker->descriptors.count ? tracker->descriptors.share.time_to_run_out : UINT64_MAX;
}

static uint64_t choose_sleep(Scanner *scanner, const ScanTick *tick) {
    bool steady = !tick->wants_next_soon && !scanner->has_stale_clocks &&
                  tick->now > scanner->last_new_thread_at + SETTLING_TIME;
    scanner->tracker->scanner_is_idle = scanner->is_idle && safe_sleep(scanner->tracker) < DORMANT_PERIOD;
    return is_dormant(scanner, tick->now) ? DORMANT_PERIOD
           : scanner->is_idle             ? IDLE_PERIOD
           : steady                       ? STEADY_PERIOD
                                          : BUSY_PERIOD;
}

/* While the process works, the sleep is broken for a look at the descriptors alone, often enough that it can't
 * use them up. Returns whether the scanner was woken. */
static bool sleep_for(Scanner *scanner, uint64_t sleep) {
    ThreadTracker *tracker = scanner->tracker;
    uint64_t parts = scanner->is_idle ? 1 : (sleep - 1) / MAX(safe_sleep(tracker), BUSY_PERIOD) + 1;
    for (uint64_t left = parts; !wake_event_wait(&tracker->scanner_wake, clock_now() + sleep / parts);) {
        if (--left == 0 || descriptor_is_open(tracker->descriptors.share.watermark)) {
            return false;
        }
    }
    return true;
}

static void *run(void *argument) {
    Scanner *scanner = argument;
    for (uint64_t sleep = BUSY_PERIOD;;) {
        bool is_woken = sleep_for(scanner, sleep);
        ScanTick tick = {clock_now(), .is_last = scanner->is_stopping};
        check_signals_and_descriptors(scanner); /* also at the end: a signal just taken has lost samples */
        if (tick.is_last) {
            tick_and_warn(scanner, &tick);
            return NULL;
        }
        scan_if_needed(scanner, tick.now);
        scanner->is_idle &= !is_woken;
        if (tick.now >= scanner->cpu_read_due) {
            read_process_cpu(scanner, &tick);
        }
        tick_and_warn(scanner, &tick);
        sleep = choose_sleep(scanner, &tick);
        sleep = is_woken ? BUSY_PERIOD : sleep;
    }
}

bool scanner_start(ThreadTracker *tracker, Error *error) {
    Scanner *scanner = memory_allocate(sizeof *scanner);
    if (!scanner) {
        return fail(error, "out of memory");
    }
    scanner->tracker = tracker;
    scanner->table = tracker->table;
    scanner->last_busy_at = scanner->cpu_read_at = clock_now();
    scan(scanner, false);
    scanner->process_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (!thread_start(&scanner->thread, "jplumb watcher", run, scanner, error)) {
        memory_free(scanner, sizeof *scanner);
        return false;
    }
    tracker->scanner = scanner;
    return true;
}

void scanner_stop(ThreadTracker *tracker) {
    if (tracker->scanner) {
        tracker->scanner->is_stopping = true;
        wake_event_signal(&tracker->scanner_wake);
        pthread_join(tracker->scanner->thread, NULL);
        memory_free(tracker->scanner, sizeof *tracker->scanner);
        tracker->scanner = NULL;
    }
}
