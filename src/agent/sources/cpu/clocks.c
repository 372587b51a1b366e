/* Gives each thread its clock.
 *
 * A clock that first fired after a whole interval would never see a thread that lives for less. So the first
 * period is a fraction of the interval, and such a thread is sampled with a probability in proportion to its
 * CPU time. */
#include <errno.h>

#include "agent/sources/cpu/cpu.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

/* Steps of the golden ratio cover the interval more evenly than chance would, which halves the noise. */
static uint64_t next_phase(CpuSampler *sampler) {
    uint64_t phase = atomic_fetch_add(&sampler->phase, 0x9e3779b97f4a7c15u);
    return (uint64_t)((__uint128_t)phase * sampler->interval >> 64);
}

static void map_kernel_buffer(CpuSampler *sampler, PerfClock *perf) {
    if (sampler->spare_buffers-- > 0 && memory_charge(perf_buffer_size()) && !perf_map_buffer(perf)) {
        memory_refund(perf_buffer_size());
    }
    sampler->spare_buffers += !perf->buffer;
    if (!perf->buffer && !sampler->options->user_only && sampler->options->native_stacks != CSTACK_NO) {
        sampler->lacks_buffers = true;
    }
}

const char *perf_signal_unsupported_reason(const CpuSampler *sampler) {
    return signal_unfit_for_perf(sampler->tracker->signals.thread, sampler->options->signal);
}

/* `due` is the thread's CPU time at its first sample. */
static bool start_perf(CpuSampler *sampler, uint32_t slot, pid_t tid, uint64_t due) {
    ThreadClock *clock = &sampler->clocks[slot];
    uint64_t cpu = clock_read(clock_of_thread(tid));
    PerfRequest request = {tid, sampler->tracker->signals.thread, MAX(due, cpu + SHORTEST_PERIOD) - cpu,
                           sampler->options->user_only, TASK_CLOCK};
    errno = EPERM;
    if (perf_signal_unsupported_reason(sampler) ||
        !perf_descriptors_open(&sampler->tracker->descriptors, slot, request, &clock->perf)) {
        return false;
    }
    map_kernel_buffer(sampler, &clock->perf);
    clock->next_due = cpu + request.period;
    clock->kind = CLOCK_KIND_PERF;
    perf_enable(&clock->perf);
    return true;
}

static bool start_timer(CpuSampler *sampler, uint32_t slot, pid_t tid, uint64_t phase) {
    ThreadClock *clock = &sampler->clocks[slot];
    errno = EAGAIN;
    if (sampler->spare_timers-- <= 0 || !cpu_timer_create(&clock->timer, tid, sampler->tracker->signals.thread,
                                                          signal_cookie(SENDER_THREAD_TIMER, slot))) {
        sampler->spare_timers++;
        return false;
    }
    clock->kind = CLOCK_KIND_TIMER;
    /* The kernel checks a timer only on a tick, so the phase is rounded to whole ticks. */
    cpu_timer_set(clock->timer, phase / sampler->tick * sampler->tick + SHORTEST_PERIOD, sampler->interval);
    return true;
}

static void note_failure(atomic_int *failure) {
    if (!thread_has_gone(errno)) {
        *failure = errno;
    }
}

/* Needs no lock. */
static void make_clock(CpuSampler *sampler, uint32_t number, const ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    uint64_t phase = next_phase(sampler);
    clock->has_fired = false;
    if (clock->poll_position && clock->switches_often && !start_timer(sampler, number, slot->os_id, phase)) {
        note_failure(&sampler->swap_failure);
        clock->switches_often = false;
    }
    if (clock->kind == CLOCK_KIND_NONE && sampler->uses_perf &&
        !start_perf(sampler, number, slot->os_id, clock->sampled_cpu + phase)) {
        note_failure(&sampler->perf_failure);
    }
    if (clock->kind == CLOCK_KIND_NONE && !start_timer(sampler, number, slot->os_id, phase)) {
        note_failure(&sampler->timer_failure);
    }
}

static void start_cpu_clock(CpuSampler *sampler, uint32_t number, ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    clock->signal_generation = (uint16_t)sampler->tracker->signals.moves;
    make_clock(sampler, number, slot);
    if (slot->has_clock && clock->kind == CLOCK_KIND_NONE) {
        slot_read_clock(slot); /* it has often just ended, and then keeps its last reading */
        slot->clock_lost_at = slot->cpu;
    }
    slot->has_clock = clock->kind != CLOCK_KIND_NONE;
    if (clock->kind != CLOCK_KIND_TIMER) {
        polled_remove(sampler, number);
    }
}

void clocks_start(CpuSampler *sampler, uint32_t number) {
    ThreadSlot *slot = sampler_slot(sampler, number);
    if (slot->state == SLOT_LIVE && !slot->wants_clock) {
        slot->cpu = slot->cpu_counted = clock_read(clock_of_thread(slot->os_id));
        slot->wants_clock = true;
        sampler->clocks[number].sampled_cpu = slot->cpu;
        start_cpu_clock(sampler, number, slot);
        polled_add_new(sampler, number, slot->cpu);
    }
}

/* Records the samples whose signals went to another library, with their thread but with no stack. */
static void record_unanswered(CpuSampler *sampler, uint32_t number, const ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    uint64_t cpu = clock_read(clock_of_thread(slot->os_id));
    uint64_t weight = (MAX(cpu, clock->sampled_cpu) - clock->sampled_cpu) / sampler->interval;
    clock->sampled_cpu += weight * sampler->interval;
    clock->asked = NOT_ASKED;
    cpu_record_note(sampler, number, sampler->options->user_only ? 0 : (uint32_t)weight, NOTE_NO_ANSWER);
}

/* Until the second half, the ledger takes it that the clock will be made. */
void clocks_begin_own_start(CpuSampler *sampler, uint32_t number) {
    ThreadSlot *slot = sampler_slot(sampler, number);
    ThreadClock *clock = &sampler->clocks[number];
    slot->wants_clock = slot->has_clock = true;
    clock->is_starting = true;
    clock->signal_generation = (uint16_t)sampler->tracker->signals.moves;
    clock->reviewed_at = slot->added_at;
    clock->sampled_cpu = clock->reviewed_cpu = slot->cpu;
}

/* The time before a thread has a clock is small, but is a twentieth of a thread that lives for 2 ms. Returns
 * the samples to record for it. */
static uint32_t count_start_up(CpuSampler *sampler, ThreadSlot *slot, uint64_t cpu_when_added, uint64_t cpu) {
    if (cpu > MILLISECOND || !slot->has_clock) {
        return 0; /* a native thread that has now attached, which the process timer may have sampled */
    }
    slot->cpu_counted -= cpu_when_added;
    uint64_t hit = sampler->process_timer.recent_hits[slot->os_id % RECENT_HITS];
    uint64_t counted_already = (pid_t)(hit >> 32) == slot->os_id ? (uint32_t)hit * sampler->interval : 0;
    sampler->start_up_cpu += (int64_t)cpu - (int64_t)counted_already;
    uint32_t weight = (uint32_t)((uint64_t)MAX(sampler->start_up_cpu, 0) / sampler->interval);
    sampler->start_up_cpu -= (int64_t)(weight * sampler->interval);
    return weight;
}

void clocks_finish_own_start(CpuSampler *sampler, uint32_t number) {
    ThreadSlot *slot = sampler_slot(sampler, number);
    ThreadClock *clock = &sampler->clocks[number];
    uint64_t cpu_when_added = clock->sampled_cpu;
    make_clock(sampler, number, slot);
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pthread_mutex_lock(&sampler->buffers->threads.lock);
    clock->is_starting = false;
    slot->has_clock = clock->kind != CLOCK_KIND_NONE;
    polled_add_new(sampler, number, cpu_when_added);
    uint32_t weight = count_start_up(sampler, slot, cpu_when_added, cpu);
    pthread_mutex_unlock(&sampler->buffers->threads.lock);
    cpu_record_note(sampler, number, weight, NOTE_THREAD_START);
}

/* The balance is kept over all threads, so those that were oversampled cancel out those that were
 * undersampled. */
void clocks_record_missed(CpuSampler *sampler, uint32_t slot, uint64_t cpu) {
    enum { TOLERATED_LAG = 8, MOST_SURPLUS = 64 };
    ThreadClock *clock = &sampler->clocks[slot];
    if (clock->kind != CLOCK_KIND_TIMER ||
        (clock->poll_position && !sampler->polls_miss_most && !weights_are_overdue(sampler, clock, cpu, 2))) {
        return;
    }
    int64_t interval = (int64_t)sampler->interval, unit = MAX(interval, (int64_t)sampler->tick);
    int64_t missed = sampler->missed_cpu + (int64_t)(cpu - atomic_exchange(&clock->sampled_cpu, cpu));
    int64_t weight = MAX(missed - TOLERATED_LAG * unit, 0) / interval;
    sampler->missed_cpu = MAX(missed - weight * interval, -MOST_SURPLUS * unit);
    cpu_record_note(sampler, slot, (uint32_t)weight, clock->asked ? NOTE_NO_ANSWER : NOTE_MISSED);
}

bool clocks_restart(CpuSampler *sampler, uint32_t number) {
    ThreadSlot *slot = &sampler->buffers->threads.slots[number];
    ThreadClock *clock = &sampler->clocks[number];
    if (clock->is_starting || atomic_exchange(&clock->is_busy, true)) {
        return false;
    }
    clocks_release(sampler, number, false);
    if (clock->signal_generation != (uint16_t)sampler->tracker->signals.moves) {
        record_unanswered(sampler, number, slot);
    }
    start_cpu_clock(sampler, number, slot);
    clock->is_busy = false;
    return true;
}

bool clocks_use_perf_once(CpuSampler *sampler, uint32_t number, uint64_t period) {
    ThreadClock *clock = &sampler->clocks[number];
    pid_t tid = sampler->buffers->threads.slots[number].os_id;
    if (clock->kind != CLOCK_KIND_TIMER || clock->is_starting ||
        clock->signal_generation != (uint16_t)sampler->tracker->signals.moves ||
        atomic_exchange(&clock->is_busy, true)) {
        return false;
    }
    bool has_perf = start_perf(sampler, number, tid, clock_read(clock_of_thread(tid)) + period);
    if (has_perf) {
        clock->has_fired = false;
        cpu_timer_delete(clock->timer);
        sampler->spare_timers++;
    }
    clock->is_busy = false;
    return has_perf;
}

bool clocks_renew(CpuSampler *sampler, uint32_t number) {
    const ThreadClock *clock = &sampler->clocks[number];
    if (clock->is_starting) {
        return false;
    }
    bool has_old_signal = clock->signal_generation != (uint16_t)sampler->tracker->signals.moves;
    return clock->kind == CLOCK_KIND_NONE ||
           !(has_old_signal ||
             (clock->kind == CLOCK_KIND_PERF && sampler->tracker->descriptors.share.are_scarce)) ||
           clocks_restart(sampler, number);
}

void clocks_end_first_period(CpuSampler *sampler, uint32_t slot) {
    ThreadClock *clock = &sampler->clocks[slot];
    pid_t tid = sampler->buffers->threads.slots[slot].os_id;
    if (clock->kind == CLOCK_KIND_PERF && !clock->has_fired &&
        clock_read(clock_of_thread(tid)) > clock->next_due + sampler->interval) {
        perf_set_period(&clock->perf, sampler->interval);
        clock->has_fired = true;
    }
}

void clocks_release(CpuSampler *sampler, uint32_t slot, bool has_ended) {
    ThreadClock *clock = &sampler->clocks[slot];
    if (clock->kind == CLOCK_KIND_TIMER) {
        cpu_timer_delete(clock->timer);
        sampler->spare_timers++;
    } else if (clock->kind == CLOCK_KIND_PERF) {
        if (clock->perf.buffer) {
            sampler->spare_buffers++;
            memory_refund(perf_buffer_size());
        }
        (has_ended ? perf_descriptors_retire : perf_descriptors_close)(&sampler->tracker->descriptors,
                                                                       &clock->perf);
    }
    clock->kind = CLOCK_KIND_NONE;
}
