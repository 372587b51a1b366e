/* Chooses the threads that the poller reads: those on a timer that are new or use CPU time, and those that
 * switch too often for perf. Their timers run on, and take over if the polls don't find them. */

#include <sys/resource.h>

#include "agent/sources/cpu/cpu.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* The CPU time that a thread must use in a second to stay polled. The JVM's housekeeping threads use less than
 * the second figure, so polling ends in an idle JVM. */
#define LEAST_FOR_JAVA (200 * MICROSECOND)
#define LEAST_FOR_NATIVE (2 * MILLISECOND)
#define REVIEW_PERIOD (3 * SECOND)

/* A sweep reads the clocks of the threads that are not polled, one after another. Their samples can't tell
 * whether they are active, as a thread may never be running at a tick. */
#define SWEEP_PAUSE (500 * MICROSECOND) /* for each clock */
#define SHORTEST_SWEEP (250 * MILLISECOND)

/* With fewer context switches a second, perf costs the process less than polling does. */
enum { LEAST_SWITCH_RATE = 1000 };
#define SHORTEST_SWITCH_COUNT (100 * MILLISECOND)

void polled_count_switches(PolledSet *set) {
    uint64_t now = clock_now();
    if (now < set->switches_due) {
        return;
    }
    struct rusage usage = {0};
    uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    getrusage(RUSAGE_SELF, &usage);
    uint64_t switches = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
    uint64_t least = (now - set->switches_read_at) / (SECOND / LEAST_SWITCH_RATE);
    /* The margin keeps threads from changing clocks back and forth. */
    set->switches_often =
        set->switches_read_at && switches - set->switches > (set->switches_often ? least / 2 : least);
    set->switches = switches;
    set->switches_read_at = now;
    set->switches_due =
        now + clock_pause_after(own_cpu, set->switches_often ? REVIEW_PERIOD : SHORTEST_SWITCH_COUNT);
}

/* Whether the thread has used enough CPU time since the last call to be polled. */
static bool is_active(CpuSampler *sampler, uint32_t slot, uint64_t cpu, uint64_t now) {
    ThreadClock *clock = &sampler->clocks[slot];
    uint64_t least = sampler_slot(sampler, slot)->java_id ? LEAST_FOR_JAVA : LEAST_FOR_NATIVE;
    uint64_t enough = (now - clock->reviewed_at) / MILLISECOND * least / 1000;
    bool active = cpu > clock->reviewed_cpu + enough;
    clock->reviewed_cpu = cpu;
    clock->reviewed_at = now;
    return active;
}

void polled_sweep(CpuSampler *sampler, uint64_t now) {
    PolledSet *set = &sampler->polled;
    ThreadTable *threads = &sampler->buffers->threads;
    uint64_t reads = MIN(now - set->swept_at, SECOND) / SWEEP_PAUSE;
    set->swept_at = now;
    for (uint64_t left = MIN(reads, threads->used); left > 0; left--) {
        uint32_t slot = set->next_to_sweep++ % threads->used;
        ThreadClock *clock = &sampler->clocks[slot];
        if (clock->kind != CLOCK_KIND_TIMER || clock->poll_position) {
            continue;
        }
        pthread_mutex_lock(&threads->lock);
        if (clock->kind == CLOCK_KIND_TIMER && now > clock->reviewed_at + SHORTEST_SWEEP &&
            polled_can_add(sampler, slot, MOST_POLLED)) {
            uint64_t cpu = clock_read(clock_of_thread(threads->slots[slot].os_id));
            if (is_active(sampler, slot, cpu, now)) {
                clocks_record_missed(sampler, slot, cpu);
                polled_add(sampler, slot, cpu);
            }
        }
        pthread_mutex_unlock(&threads->lock);
    }
}

uint32_t polled_copy(CpuSampler *sampler, PolledThread threads[MOST_POLLED]) {
    pthread_mutex_lock(&sampler->buffers->threads.lock);
    uint32_t count = sampler->polled.count;
    memcpy(threads, sampler->polled.threads, count * sizeof *threads);
    pthread_mutex_unlock(&sampler->buffers->threads.lock);
    return count;
}

/* The period is long compared with the thread's bursts of work, or the sample would always fall early in
 * one. */
bool polled_sample_by_perf(CpuSampler *sampler, const PolledThread *thread) {
    ThreadClock *clock = &sampler->clocks[thread->slot];
    pthread_mutex_lock(&sampler->buffers->threads.lock);
    bool is_set =
        clock->poll_position && sampler_slot(sampler, thread->slot)->tid == thread->tid &&
        clocks_use_perf_once(sampler, thread->slot, random_below(clock_now(), 4 * SHORTEST_RUN_FOR_PERF));
    pthread_mutex_unlock(&sampler->buffers->threads.lock);
    return is_set;
}

/* A handler has asked for its perf clock to be replaced. Its samples have covered the time up to
 * `sampled_cpu`. */
static void replace_perf_clock(CpuSampler *sampler, uint32_t slot) {
    ThreadClock *clock = &sampler->clocks[slot];
    if (clock->kind != CLOCK_KIND_PERF || !clock->has_fired) {
        return;
    }
    if (!clock->poll_position && !sampler->polled.switches_often) {
        clock->switches_often = false;
    }
    if (clock->switches_often && polled_can_add(sampler, slot, MOST_POLLED)) {
        polled_add(sampler, slot, clock_read(clock_of_thread(sampler_slot(sampler, slot)->os_id)));
        clock->polls_count_from = clock->sampled_cpu;
    }
    if (clock->poll_position && !clocks_restart(sampler, slot)) {
        polled_request(sampler, slot);
    }
}

/* Stops polling a thread that has become inactive, or for which perf is now cheaper. If a timer had replaced
 * its perf clock, it gets perf back. */
static void review(CpuSampler *sampler, PolledThread thread, uint64_t now) {
    ThreadClock *clock = &sampler->clocks[thread.slot];
    if (now < clock->reviewed_at + REVIEW_PERIOD) {
        return;
    }
    clocks_record_missed(sampler, thread.slot, thread.cpu);
    if (!is_active(sampler, thread.slot, thread.cpu, now) ||
        (clock->switches_often && !sampler->polled.switches_often)) {
        bool had_perf = atomic_exchange(&clock->switches_often, false);
        if (!had_perf || clocks_restart(sampler, thread.slot)) {
            polled_remove(sampler, thread.slot);
        } else {
            clock->switches_often = true;
        }
    }
}

bool polled_update(CpuSampler *sampler, const PolledThread *threads, uint32_t count, uint64_t *used) {
    PolledSet *set = &sampler->polled;
    uint64_t now = clock_now();
    pthread_mutex_lock(&sampler->buffers->threads.lock);
    for (const PolledThread *thread = threads; thread < threads + count; thread++) {
        uint16_t poll_position = sampler->clocks[thread->slot].poll_position;
        if (poll_position && set->threads[poll_position - 1].tid == thread->tid) {
            set->threads[poll_position - 1].cpu = thread->cpu;
            set->threads[poll_position - 1].was_read = true;
            review(sampler, *thread, now);
        }
    }
    for (size_t i = 0; i < COUNT_OF(set->requests); i++) {
        if (set->requests[i]) {
            replace_perf_clock(sampler, atomic_exchange(&set->requests[i], OTHER_THREADS));
        }
    }
    *used += set->unread_cpu;
    sampler->accounted_cpu += *used;
    set->unread_cpu = 0;
    bool has_threads = set->count > 0;
    pthread_mutex_unlock(&sampler->buffers->threads.lock);
    return has_threads;
}
