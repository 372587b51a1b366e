/* Samples threads between the scheduler's ticks, with no privilege.
 *
 * A CPU timer fires only at a tick, so work that is in step with the tick is seen always or never. perf has no
 * such bias, but slows down each context switch. So this thread wakes at a random moment of each period, and
 * signals the threads that are running just then: those whose CPU clock advances between two readings, and the
 * one that the poller has displaced from its CPU. A late poll is skipped, because it is biased: it runs at a
 * tick, or when a thread has just finished a burst of work.
 *
 * Only the threads of polled_set.c are read, so idle ones cost nothing. A signal's weight is worked out from
 * the CPU time that those threads use, and weights.c corrects it against each thread's own CPU time. */

#include "agent/sources/cpu/cpu.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/scheduler.h"
#include "os/thread.h"

#define SHORTEST_POLL_PERIOD MILLISECOND
#define MOST_LATENESS (250 * MICROSECOND)
#define LEAST_HIT_RATE 0.25
#define BUSY_CPU (100 * MICROSECOND) /* far more than it takes to wake */

/* At the default interval, polling takes at most a hundredth of the threads' CPU time, or of half a core if
 * that is more. */
#define LEAST_CORES 0.5
#define USUAL_INTERVAL (10 * MILLISECOND)
enum { PERIOD_TO_COST_RATIO = 100 };

/* To find the displaced thread, each one that has run but is off its CPU now is looked up in /proc. If there
 * are more than this, none is: choosing among them would favour some code. */
enum { MOST_OFF_CPU = 4 };

enum { POLLS_FOR_A_PERF_SAMPLE = 16, REMEMBERED_SAMPLES = 64 };

typedef struct Poller {
    CpuSampler *sampler;
    pthread_t thread;
    atomic_bool is_stopping;
    uint64_t period, random_state, preemptions;
    /* Sums over the recent past: the periods of the polls that found a thread running, and the CPU time that
     * there was to find. */
    double found, used;
    double cost, cores; /* moving averages: of a poll's CPU time, and of the CPUs that the threads keep busy */
    PolledThread threads[MOST_POLLED];
} Poller;

static void ask_for_sample(Poller *poller, const PolledThread *thread, uint64_t used) {
    CpuSampler *sampler = poller->sampler;
    ThreadClock *clock = &sampler->clocks[thread->slot];
    poller->found += (double)poller->period;
    if (clock->switches_often && random_below(++poller->random_state, POLLS_FOR_A_PERF_SAMPLE) == 0 &&
        polled_sample_by_perf(sampler, thread)) {
        return;
    }
    bool was_asked = atomic_exchange(&clock->asked, used > BUSY_CPU ? ASKED_WHILE_BUSY : ASKED) != NOT_ASKED;
    thread_tracker_send(sampler->tracker, thread->tid, signal_cookie(SENDER_POLLER, thread->slot), was_asked);
}

/* Avoids the /proc lookups if no thread was preempted, as when the poller wakes on an idle CPU. With many
 * threads, counting the preemptions costs more than the lookups. */
static bool may_have_displaced(Poller *poller) {
    if (poller->sampler->buffers->threads.used > FEW_THREADS) {
        return true;
    }
    uint64_t before = poller->preemptions;
    poller->preemptions = scheduler_count_preemptions();
    return poller->preemptions != before;
}

/* Returns the CPU time that the threads have used since the last poll. */
static uint64_t poll_threads(Poller *poller, uint32_t count, uint64_t woke_at, uint64_t slept) {
    struct {
        const PolledThread *thread;
        uint64_t used;
    } off_cpu[MOST_OFF_CPU];
    uint32_t off_cpu_count = 0;
    uint64_t total = 0;
    bool has_displaced = false;
    for (PolledThread *thread = poller->threads; thread < poller->threads + count; thread++) {
        uint64_t cpu = clock_read(clock_of_thread(thread->tid));
        if (cpu <= thread->cpu) {
            continue;
        }
        uint64_t used = cpu - thread->cpu;
        bool is_running = clock_read(clock_of_thread(thread->tid)) != cpu;
        bool ran_until_now = !is_running && !has_displaced && used >= slept && thread->was_read;
        thread->cpu = cpu;
        total += used;
        has_displaced |= ran_until_now;
        if (is_running || ran_until_now) {
            ask_for_sample(poller, thread, used);
        } else if (off_cpu_count++ < MOST_OFF_CPU) {
            off_cpu[off_cpu_count - 1].thread = thread;
            off_cpu[off_cpu_count - 1].used = used;
        }
    }
    bool searches =
        !has_displaced && off_cpu_count && off_cpu_count <= MOST_OFF_CPU && may_have_displaced(poller);
    for (uint32_t i = 0; searches && !has_displaced && i < off_cpu_count; i++) {
        if ((has_displaced = scheduler_has_displaced(off_cpu[i].thread->tid, woke_at))) {
            ask_for_sample(poller, off_cpu[i].thread, off_cpu[i].used);
        }
    }
    return total;
}

/* The hit rate is the share of the threads' CPU time that polls find. As it falls, polls come up to twice as
 * often, and beyond that each weighs more. If they miss most of it, the timers take over for all threads: a
 * short-lived thread would end before its own lag showed. */
static void choose_period(Poller *poller) {
    CpuSampler *sampler = poller->sampler;
    double base = (double)MAX(sampler->interval, SHORTEST_POLL_PERIOD);
    double prior = 4 * base;
    double found = (poller->found + prior) / (poller->used + prior),
           hit_rate = MIN(MAX(found, LEAST_HIT_RATE), 2);
    sampler->polls_miss_most = found < (sampler->polls_miss_most ? 1.5 : 1) * LEAST_HIT_RATE;
    double affordable =
        poller->cost * PERIOD_TO_COST_RATIO * MIN(base / USUAL_INTERVAL, 1) / MAX(poller->cores, LEAST_CORES);
    double wanted = MAX((double)sampler->interval * MIN(MAX(hit_rate, 0.5), 1), SHORTEST_POLL_PERIOD);
    poller->period = (uint64_t)MAX(wanted, affordable);
    sampler->poll_weight = (uint64_t)((double)poller->period / hit_rate);
    if (poller->used > REMEMBERED_SAMPLES * (double)sampler->poll_weight) {
        poller->found *= 0.75;
        poller->used *= 0.75;
    }
}

static void add_to_average(double *average, double value) {
    *average += (value - *average) / 16;
}

static void *run(void *argument) {
    Poller *poller = argument;
    CpuSampler *sampler = poller->sampler;
    uint64_t period_end = 0, due = 0, last_poll = 0, last_sleep = 0;
    uint64_t own_cpu = 0;
    scheduler_wake_promptly();
    polled_count_switches(&sampler->polled);
    while (!poller->is_stopping) {
        bool is_woken = wake_event_wait(&sampler->poller_wake, due ? due : clock_now() + SECOND * 3600);
        uint64_t woke_at = clock_read(CLOCK_THREAD_CPUTIME_ID);
        uint32_t count = polled_copy(sampler, poller->threads);
        uint64_t now = clock_now();
        bool is_due = due && now >= due, polls = is_due && !is_woken && now < due + MOST_LATENESS;
        uint64_t used = polls ? poll_threads(poller, count, woke_at, now - last_sleep) : 0;
        if (sampler->uses_perf) {
            polled_count_switches(&sampler->polled);
        }
        bool has_threads = polled_update(sampler, poller->threads, polls ? count : 0, &used);
        poller->used += (double)used;
        if (polls) {
            add_to_average(&poller->cost, (double)(woke_at - own_cpu));
            add_to_average(&poller->cores, (double)used / (double)MAX(now - last_poll, poller->period));
            last_poll = now;
            last_sleep = clock_now();
        }
        own_cpu = woke_at;
        if (!has_threads) {
            due = 0;
        } else if (is_due || !due) {
            choose_period(poller);
            uint64_t start = polls ? period_end : clock_now();
            period_end = start + poller->period;
            due = start + random_below(++poller->random_state, poller->period);
        }
    }
    return NULL;
}

bool poller_start(CpuSampler *sampler, Error *error) {
    Poller *poller = memory_allocate(sizeof *poller);
    if (!poller) {
        return fail(error, "out of memory");
    }
    poller->sampler = sampler;
    poller->random_state = clock_now();
    if (!thread_start(&poller->thread, "jplumb poller", run, poller, error)) {
        memory_free(poller, sizeof *poller);
        return false;
    }
    sampler->poller = poller;
    return true;
}

void poller_stop(CpuSampler *sampler) {
    if (sampler->poller) {
        sampler->poller->is_stopping = true;
        wake_event_signal(&sampler->poller_wake);
        pthread_join(sampler->poller->thread, NULL);
        memory_free(sampler->poller, sizeof *sampler->poller);
        sampler->poller = NULL;
    }
}
