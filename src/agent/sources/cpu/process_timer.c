/* A native thread can come and go between two scans, and so never get a clock. To sample those, there is one
 * timer on the whole process's CPU clock, whose signal goes to the running thread (since Linux 6.3). It may
 * instead wake a sleeping one, so it is armed only while the process uses CPU time that no sample accounts
 * for. */
#include "agent/sources/cpu/cpu.h"
#include "base/min_max.h"
#include "os/sandbox.h"

#define ARMED_FOR (2 * SECOND)

void process_timer_delete(CpuSampler *sampler) {
    ProcessTimer *timer = &sampler->process_timer;
    if (timer->exists) {
        cpu_timer_delete(timer->timer);
    }
    timer->exists = false;
    timer->armed_until = 0;
}

void process_timer_create(CpuSampler *sampler) {
    ProcessTimer *timer = &sampler->process_timer;
    const SamplingSignals *signals = &sampler->tracker->signals;
    process_timer_delete(sampler);
    timer->signal_generation = signals->moves;
    timer->exists = !sampler->options->user_only && cpu_timer_create(&timer->timer, 0, signals->process,
                                                                     signal_cookie(SENDER_PROCESS_TIMER, 0));
}

static void set_period(const ProcessTimer *timer, uint64_t period) {
    if (sandbox_allows(SANDBOX_TIMER_SET)) {
        cpu_timer_set(timer->timer, period, period);
    }
}

static void arm_if_needed(CpuSampler *sampler, uint64_t now, uint64_t cpu) {
    ProcessTimer *timer = &sampler->process_timer;
    uint64_t accounted_cpu = sampler->accounted_cpu - timer->last_accounted_cpu,
             hits = timer->hits - timer->last_hits;
    timer->last_accounted_cpu += accounted_cpu;
    timer->last_hits += hits;
    accounted_cpu += cpu / 50;
    timer->missing = MAX(timer->missing + cpu, accounted_cpu) - accounted_cpu;

    bool beyond_chance = timer->missing > 6 * MAX(sampler->interval, sampler->tick) && !sampler->timer_failure;
    if (timer->exists && (beyond_chance || (hits && timer->armed_until))) {
        if (!timer->armed_until) {
            set_period(timer, sampler->interval);
        }
        timer->armed_until = now + ARMED_FOR;
        timer->missing = 0;
    } else if (timer->armed_until && now > timer->armed_until) {
        set_period(timer, 0);
        timer->armed_until = 0;
    }
}

void process_timer_update(CpuSampler *sampler, ScanTick *tick) {
    if (sampler->process_timer.signal_generation != sampler->tracker->signals.moves) {
        process_timer_create(sampler);
    }
    if (tick->has_process_cpu) {
        arm_if_needed(sampler, tick->now, tick->process_cpu);
    }
    tick->wants_next_soon |= sampler->process_timer.armed_until != 0;
}
