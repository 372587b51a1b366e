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
    sampler->phase += 0x9e3779b97f4a7c15u;
    return (uint64_t)((__uint128_t)sampler->phase * sampler->interval >> 64);
}

static void map_kernel_buffer(CpuSampler *sampler, PerfClock *perf) {
    if (sampler->spare_buffers && memory_charge(perf_buffer_size())) {
        if (perf_map_buffer(perf)) {
            sampler->spare_buffers--;
        } else {
            memory_refund(perf_buffer_size());
        }
    }
    if (!perf->buffer && !sampler->options->user_only && sampler->options->native_stacks != CSTACK_NO) {
        sampler->lacks_buffers = true;
    }
}

/* perf would queue real-time signals for a thread that blocks them, and a full queue sends a fatal SIGIO. */
const char *perf_signal_unsupported_reason(const CpuSampler *sampler) {
    int signal = sampler->tracker->signals.thread;
    return signal >= SIGRTMIN ? "it is unsafe with a real-time signal"
           : !sampler->options->signal && !signal_is_ignored_by_default(signal)
               ? "other libraries have taken SIGURG and SIGWINCH"
               : NULL;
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
    clock->kind = CLOCK_KIND_PERF;
    clock->next_due = cpu + request.period;
    perf_enable(&clock->perf);
    return true;
}

static bool start_timer(CpuSampler *sampler, uint32_t slot, pid_t tid, uint64_t phase) {
    ThreadClock *clock = &sampler->clocks[slot];
    errno = EAGAIN;
    if (!sampler->spare_timers || !cpu_timer_create(&clock->timer, tid, sampler->tracker->signals.thread,
                                                    signal_cookie(SENDER_THREAD_TIMER, slot))) {
        return false;
    }
    sampler->spare_timers--;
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

static void start_cpu_clock(CpuSampler *sampler, uint32_t number, ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    uint64_t phase = next_phase(sampler);
    clock->signal_generation = (uint16_t)sampler->tracker->signals.moves;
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

/* The time before a thread has a clock is small, but is a twentieth of a thread that lives for 2 ms. */
void clocks_record_start_up(CpuSampler *sampler, uint32_t slot) {
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (cpu > MILLISECOND || !sampler_slot(sampler, slot)->has_clock) {
        return; /* a native thread that has now attached, which the process timer may have sampled */
    }
    sampler_slot(sampler, slot)->cpu_counted = 0;
    uint64_t hit = sampler->process_timer.recent_hits[thread_id() % RECENT_HITS];
    uint64_t counted_already = (pid_t)(hit >> 32) == thread_id() ? (uint32_t)hit * sampler->interval : 0;
    sampler->start_up_cpu += (int64_t)cpu - (int64_t)counted_already;
    uint32_t weight = (uint32_t)((uint64_t)MAX(sampler->start_up_cpu, 0) / sampler->interval);
    sampler->start_up_cpu -= (int64_t)(weight * sampler->interval);
    cpu_record_note(sampler, slot, weight, NOTE_THREAD_START);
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
    if (atomic_exchange(&clock->is_busy, true)) {
        return false;
    }
    clocks_release(sampler, number);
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
    if (clock->kind != CLOCK_KIND_TIMER ||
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

void clocks_release(CpuSampler *sampler, uint32_t slot) {
    ThreadClock *clock = &sampler->clocks[slot];
    if (clock->kind == CLOCK_KIND_TIMER) {
        cpu_timer_delete(clock->timer);
        sampler->spare_timers++;
    } else if (clock->kind == CLOCK_KIND_PERF) {
        if (clock->perf.buffer) {
            sampler->spare_buffers++;
            memory_refund(perf_buffer_size());
        }
        perf_descriptors_close(&sampler->tracker->descriptors, &clock->perf);
    }
    clock->kind = CLOCK_KIND_NONE;
}
