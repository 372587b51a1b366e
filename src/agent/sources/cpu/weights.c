/* How many samples a signal stands for. For the signal handler.
 *
 * A clock's `sampled_cpu` is the CPU time that the thread's samples have covered. Weights are corrected so that
 * it stays close to the CPU time that the thread has used, whichever mechanism took the samples. */
#include <sys/resource.h>

#include "agent/sources/cpu/cpu.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/thread.h"

/* How far `sampled_cpu` may be from the thread's CPU time before a weight is corrected, in units of one
 * signal's usual weight. It may be further ahead than behind, because it falls behind between samples. */
enum { MOST_BEHIND = 1, MOST_AHEAD = 3, OVERDUE = 8 };

enum { SWITCHES_TO_JUDGE = 32 };

/* The CPU time for which a thread that seldom switches is not judged again. */
#define CALM_TIME (50 * MILLISECOND)

/* Returns the weight of a signal that stands for `time`, and adds it to `sampled_cpu`. */
static uint32_t correct_and_count(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu, uint64_t time,
                                  uint64_t usual) {
    int64_t lag = (int64_t)(cpu - clock->sampled_cpu), unit = (int64_t)MAX(usual, sampler->interval);
    int64_t corrected = MIN(MAX((int64_t)time, lag - MOST_BEHIND * unit), lag + MOST_AHEAD * unit);
    uint64_t weight = random_round(cpu, (uint64_t)MAX(corrected, 0), sampler->interval) / sampler->interval;
    clock->sampled_cpu += weight * sampler->interval;
    return (uint32_t)weight;
}

bool weights_are_overdue(const CpuSampler *sampler, const ThreadClock *clock, uint64_t cpu, unsigned times) {
    uint64_t unit = MAX(MAX(sampler->interval, sampler->tick), sampler->poll_weight);
    return cpu > clock->sampled_cpu + unit * OVERDUE * times;
}

uint32_t weight_of_poll(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu) {
    uint64_t time = sampler->poll_weight;
    if (sampler->polls_miss_most) {
        return 0;
    }
    clock->uses_ticks = false;
    return cpu < clock->polls_count_from ? 0 : correct_and_count(sampler, clock, cpu, time, time);
}

/* With an interval below the tick, overruns count the time before a thread's first tick, and nothing counts the
 * time after its last. So the first signal stands for one whole tick instead, which is right on average. */
uint32_t weight_of_timer(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu, int overruns) {
    uint64_t tick = sampler->tick, time = (1 + (uint64_t)overruns) * sampler->interval;
    bool is_first = !atomic_exchange(&clock->has_fired, true);
    if (clock->poll_position && !sampler->polls_miss_most && !clock->uses_ticks) {
        if (!weights_are_overdue(sampler, clock, cpu, 1)) {
            return 0;
        }
        clock->uses_ticks = true;
    }
    bool is_one_tick = is_first && sampler->interval < tick && time - sampler->interval <= tick;
    return correct_and_count(sampler, clock, cpu, is_one_tick ? tick : time, tick);
}

/* Each interval of CPU time has its sample at a random point, so that sampling can't fall into step with the
 * application. The weight comes from the thread's CPU time, because perf does not report merged signals, and
 * its clock also runs while a hypervisor has the CPU. */
uint32_t weight_of_perf(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu) {
    uint64_t interval = sampler->interval, weight = 0;
    for (int points = 0; points < 2 && cpu + SHORTEST_PERIOD > clock->next_due; points++) {
        uint64_t intervals = MAX((MAX(cpu, clock->sampled_cpu) - clock->sampled_cpu) / interval, 1);
        weight += intervals;
        clock->sampled_cpu += intervals * interval;
        clock->next_due = clock->sampled_cpu + random_below(cpu + weight, interval);
    }
    clock->has_fired |= weight > 0;
    if (sampler->options->user_only && clock->has_fired) { /* then time in the kernel must not count */
        perf_set_period(&clock->perf, interval / 2 + random_below(cpu, interval));
        clock->next_due = 0;
        return 1;
    }
    /* The period repeats for as long as the signal can't be handled, so it must not be tiny. */
    uint64_t shortest = MAX(clock->has_fired ? interval / 8 : 0, SHORTEST_PERIOD);
    perf_set_period(&clock->perf, MAX(clock->next_due, cpu + shortest) - cpu);
    return (uint32_t)weight;
}

void weights_count_switches(ThreadClock *clock, uint64_t cpu) {
    if (clock->switches_cpu && !clock->switches_often && cpu - clock->switches_cpu < CALM_TIME) {
        return;
    }
    struct rusage usage = {0};
    bare_system_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0);
    uint32_t switches = (uint32_t)(usage.ru_nvcsw + usage.ru_nivcsw), since = switches - clock->switches;
    uint64_t runs = (cpu - clock->switches_cpu) / SHORTEST_RUN_FOR_PERF;
    if (MAX(since, runs) >= SWITCHES_TO_JUDGE) {
        /* The margin keeps a thread from changing clocks back and forth. */
        clock->switches_often = since > (clock->switches_often ? runs / 2 : runs);
        clock->switches = switches;
        clock->switches_cpu = cpu;
    }
}
