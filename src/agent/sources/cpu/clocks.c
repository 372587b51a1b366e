/* Gives each thread its clock.
 *
 * A clock that first fired after a whole interval would never see a thread that lives for less. So the first
 * period is a fraction of the interval, and such a thread is sampled with just the chance that its CPU time
 * deserves. */
#include <errno.h>

#include "agent/sources/cpu/sampler.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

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
}

void clocks_review_share(CpuSampler *sampler) {
    sampler->share = descriptor_share(sampler->counts || sampler->options->user_only);
}

/* perf would queue real-time signals for a thread that blocks them, and a full queue sends a fatal SIGIO. */
const char *perf_signal_unsupported_reason(const CpuSampler *sampler) {
    int signal = sampler->signals.thread;
    return signal >= SIGRTMIN ? "it is unsafe with a real-time signal"
           : !sampler->options->signal && !signal_is_ignored_by_default(signal)
               ? "other libraries have taken SIGURG and SIGWINCH"
               : NULL;
}

static bool open_descriptor(CpuSampler *sampler, uint32_t slot, PerfRequest request) {
    ThreadClock *clock = &sampler->clocks[slot];
    errno = EMFILE;
    if (sampler->share.are_scarce || sampler->descriptors >= sampler->share.most ||
        !perf_open(&clock->perf, request)) {
        return false;
    }
    if (clock->perf.fd >= sampler->share.mark) {
        perf_close(&clock->perf);
        errno = EMFILE;
        return false;
    }
    sampler->descriptors++;
    sampler->slot_of_descriptor[clock->perf.fd] = slot;
    is_our_descriptor[clock->perf.fd] = true;
    return true;
}

/* `due` is the thread's CPU time at its first sample. */
static bool start_perf(CpuSampler *sampler, uint32_t slot, pid_t tid, uint64_t due) {
    ThreadClock *clock = &sampler->clocks[slot];
    uint64_t cpu = clock_read(clock_of_thread(tid));
    PerfRequest request = {tid, sampler->signals.thread, MAX(due, cpu + SHORTEST_PERIOD) - cpu,
                           sampler->options->user_only, TASK_CLOCK};
    errno = EPERM;
    if (perf_signal_unsupported_reason(sampler) || !open_descriptor(sampler, slot, request)) {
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
    if (!sampler->spare_timers ||
        !cpu_timer_create(&clock->timer, tid, sampler->signals.thread, COOKIE + slot)) {
        return false;
    }
    sampler->spare_timers--;
    clock->kind = CLOCK_KIND_TIMER;
    /* The kernel looks at a timer only on a tick, so all that the phase can choose is which tick. */
    cpu_timer_set(clock->timer, phase / sampler->tick * sampler->tick + SHORTEST_PERIOD, sampler->interval);
    return true;
}

static void note_failure(atomic_int *failure) {
    bool thread_has_gone = errno == ESRCH || errno == EINVAL || errno == ENOENT;
    if (!thread_has_gone) {
        *failure = errno;
    }
}

/* Our own threads are left out: writing a sample would cause the next. */
static void start_counter(CpuSampler *sampler, uint32_t number, const ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    PerfRequest request = {slot->os_id, sampler->signals.thread, sampler->interval, sampler->counter.user_only,
                           sampler->counter.event};
    if (clock->kind != CLOCK_KIND_NONE || text_starts_with(text_of(slot->os_name), "jplumb ")) {
        return;
    }
    if (open_descriptor(sampler, number, request)) {
        clock->kind = CLOCK_KIND_COUNTER;
        clock->moves = (uint16_t)sampler->signals.moves;
        perf_enable(&clock->perf);
    } else {
        note_failure(&sampler->counter_failure);
    }
}

static void start_cpu_clock(CpuSampler *sampler, uint32_t number, ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    uint64_t phase = next_phase(sampler);
    clock->moves = (uint16_t)sampler->signals.moves;
    clock->has_fired = false;
    if (clock->place && clock->switches_often && !start_timer(sampler, number, slot->os_id, phase)) {
        note_failure(&sampler->swap_failure);
        clock->switches_often = false;
    }
    if (clock->kind == CLOCK_KIND_NONE && sampler->uses_perf &&
        !start_perf(sampler, number, slot->os_id, clock->paid + phase)) {
        note_failure(&sampler->perf_failure);
    }
    if (clock->kind == CLOCK_KIND_NONE && !start_timer(sampler, number, slot->os_id, phase)) {
        note_failure(&sampler->timer_failure);
    }
    slot->has_clock = clock->kind != CLOCK_KIND_NONE;
    if (clock->kind != CLOCK_KIND_TIMER) {
        polled_remove(sampler, number);
    }
}

void clocks_start(CpuSampler *sampler, uint32_t number) {
    ThreadSlot *slot = &sampler->buffers->threads.slots[number];
    if (sampler->counts && slot->state == SLOT_LIVE) {
        start_counter(sampler, number, slot);
    }
    if (sampler->is_on && slot->state == SLOT_LIVE && !slot->wants_clock) {
        slot->cpu = slot->cpu_counted = clock_read(clock_of_thread(slot->os_id));
        slot->wants_clock = true;
        sampler->clocks[number].paid = slot->cpu;
        start_cpu_clock(sampler, number, slot);
        polled_add_new(sampler, number, slot->cpu);
    }
}

/* The samples whose signals went to another library keep their thread, though their stacks are unknown. */
static void record_missed_samples(CpuSampler *sampler, uint32_t number, const ThreadSlot *slot) {
    ThreadClock *clock = &sampler->clocks[number];
    uint64_t cpu = clock_read(clock_of_thread(slot->os_id));
    uint64_t weight = (MAX(cpu, clock->paid) - clock->paid) / sampler->interval;
    clock->paid += weight * sampler->interval;
    clock->asked = NOT_ASKED;
    clocks_record_note(sampler, number, sampler->options->user_only ? 0 : (uint32_t)weight, NOTE_NO_ANSWER);
}

void clocks_record_note(CpuSampler *sampler, uint32_t slot, uint32_t weight, Note note) {
    Entry entry;
    sampler->explained += sampler->clocks[slot].place ? 0 : weight * sampler->interval;
    if (weight && buffers_begin(sampler->buffers, slot, weight, clock_now(), &entry)) {
        stack_push_note(&entry.stack, note);
        buffers_finish(sampler->buffers, &entry);
    }
}

/* Threads that were sampled more than they deserved cancel out those that were sampled less. */
void clocks_settle(CpuSampler *sampler, uint32_t slot, uint64_t cpu) {
    enum { BY_CHANCE = 8, MOST_CREDIT = 64 };
    ThreadClock *clock = &sampler->clocks[slot];
    if (clock->kind != CLOCK_KIND_TIMER ||
        (clock->place && !sampler->polls_miss && !weights_are_overdue(sampler, clock, cpu, 2))) {
        return;
    }
    int64_t interval = (int64_t)sampler->interval, unit = MAX(interval, (int64_t)sampler->tick);
    int64_t missed = sampler->missed_cpu + (int64_t)(cpu - atomic_exchange(&clock->paid, cpu));
    int64_t weight = MAX(missed - BY_CHANCE * unit, 0) / interval;
    sampler->missed_cpu = MAX(missed - weight * interval, -MOST_CREDIT * unit);
    clocks_record_note(sampler, slot, (uint32_t)weight, clock->asked ? NOTE_NO_ANSWER : NOTE_MISSED);
}

bool clocks_restart(CpuSampler *sampler, uint32_t number) {
    ThreadSlot *slot = &sampler->buffers->threads.slots[number];
    ThreadClock *clock = &sampler->clocks[number];
    bool is_counter = clock->kind == CLOCK_KIND_COUNTER;
    if (atomic_exchange(&clock->is_busy, true)) {
        return false;
    }
    clocks_release(sampler, number);
    if (is_counter) {
        clock->paid = 0;
        start_counter(sampler, number, slot);
    } else {
        if (clock->moves != (uint16_t)sampler->signals.moves) {
            record_missed_samples(sampler, number, slot);
        }
        start_cpu_clock(sampler, number, slot);
    }
    clock->is_busy = false;
    return true;
}

bool clocks_lend_perf(CpuSampler *sampler, uint32_t number, uint64_t period) {
    ThreadClock *clock = &sampler->clocks[number];
    pid_t tid = sampler->buffers->threads.slots[number].os_id;
    if (clock->kind != CLOCK_KIND_TIMER || clock->moves != (uint16_t)sampler->signals.moves ||
        atomic_exchange(&clock->is_busy, true)) {
        return false;
    }
    bool is_lent = start_perf(sampler, number, tid, clock_read(clock_of_thread(tid)) + period);
    if (is_lent) {
        clock->has_fired = false;
        cpu_timer_delete(clock->timer);
        sampler->spare_timers++;
    }
    clock->is_busy = false;
    return is_lent;
}

bool clocks_renew(CpuSampler *sampler, uint32_t number) {
    const ThreadClock *clock = &sampler->clocks[number];
    bool has_old_signal = clock->moves != (uint16_t)sampler->signals.moves;
    return clock->kind == CLOCK_KIND_NONE ||
           !(has_old_signal || (clock_has_descriptor(clock) && sampler->share.are_scarce)) ||
           clocks_restart(sampler, number);
}

uint32_t clocks_admit(CpuSampler *sampler, pid_t tid, const char *os_name) {
    uint32_t slot =
        thread_table_add(&sampler->buffers->threads, tid, os_name, clock_read(clock_of_thread(tid)));
    if (slot != OTHER_THREADS) {
        sampler->clocks[slot] = (ThreadClock){0};
        clocks_start(sampler, slot);
    }
    return slot;
}

void clocks_calm(CpuSampler *sampler, uint32_t slot) {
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
    } else if (clock_has_descriptor(clock)) {
        sampler->slot_of_descriptor[clock->perf.fd] = OTHER_THREADS;
        sampler->descriptors--;
        if (clock->perf.buffer) {
            sampler->spare_buffers++;
            memory_refund(perf_buffer_size());
        }
        perf_close(&clock->perf);
    }
    clock->kind = CLOCK_KIND_NONE;
}

void clocks_retire(CpuSampler *sampler, uint32_t slot) {
    polled_remove(sampler, slot);
    clocks_release(sampler, slot);
    thread_table_mark_dead(&sampler->buffers->threads, slot);
}
