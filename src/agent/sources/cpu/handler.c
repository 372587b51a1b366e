/* The signal handler's part: works out how many samples a signal stands for, and takes them. */
#include <sys/prctl.h>

#include "agent/hotspot/threads.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/walk/walk.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/thread.h"

/* A long system call merges its signals into one, but perf keeps a kernel stack for each. */
enum { MOST_KERNEL_STACKS = 8 };

/* If the rings are full, counts the loss and returns false. */
static bool begin_sample(CpuSampler *sampler, uint32_t slot, uint32_t weight, Reservation *reservation) {
    sampler->accounted_cpu += sampler->clocks[slot].poll_position ? 0 : weight * sampler->interval;
    if (!weight) {
        return false;
    }
    if (!buffers_reserve(sampler->buffers, KIND_CPU, reservation)) {
        sampler_slot(sampler, slot)->ring_full += weight;
        return false;
    }
    *reservation->event = (Event){KIND_CPU, .slot = slot, .time = clock_now(), .weight = weight};
    return true;
}

void cpu_record_note(CpuSampler *sampler, uint32_t slot, uint32_t weight, Note note) {
    Reservation reservation;
    if (begin_sample(sampler, slot, weight, &reservation)) {
        stack_push_note(&reservation.stack, note);
        buffers_submit(sampler->buffers, &reservation, (Text){0});
    }
}

static void take_sample(CpuSampler *sampler, uint32_t slot, uint32_t weight, const KernelStack *kernel,
                        const ucontext_t *context) {
    Reservation reservation;
    CpuSample sample = {0};
    if (!begin_sample(sampler, slot, weight, &reservation)) {
        return;
    }
    if (slot == OTHER_THREADS) {
        reservation.event->tid = thread_id();
        prctl(PR_GET_NAME, sample.os_name);
    } else if (sampler_slot(sampler, slot)->has_left_java) {
        /* Ending a thread is the JVM's work, and no part of what Java reports as the thread's CPU time. */
        reservation.event->tid = thread_id();
        memcpy(sample.os_name, "ended thread", sizeof "ended thread");
    }
    for (uint32_t i = 0; kernel && i < kernel->depth && !reservation.stack.truncated; i++) {
        stack_push(&reservation.stack, (Frame){.pc = perf_frame(kernel, i) - (i > 0), .kind = FRAME_KERNEL});
    }
    walk_stack(context, sampler->options->native_stacks != CSTACK_NO, &reservation.stack);
    mounted_read(thread_current(), &reservation.event->mounted);
    sample.position = reservation.stack.position;
    EVENT_SET_PAYLOAD(reservation.event, sample);
    buffers_submit(sampler->buffers, &reservation, (Text){0});
}

/* On a polled thread, a perf clock is only there for one sample. */
static uint32_t weigh_clock(const CpuSampler *sampler, ThreadClock *clock, const siginfo_t *info,
                            uint64_t cpu) {
    if (clock->kind == CLOCK_KIND_TIMER) {
        return weight_of_timer(sampler, clock, cpu, info->si_overrun);
    }
    if (!sampler->options->user_only && !sampler->swap_failure) {
        weights_count_switches(clock, cpu);
    }
    if (!clock->poll_position) {
        return weight_of_perf(sampler, clock, cpu);
    }
    perf_set_period(&clock->perf, sampler->interval);
    clock->has_fired = true;
    return weight_of_poll(sampler, clock, cpu);
}

static void take_due_samples(CpuSampler *sampler, uint32_t slot, bool from_perf, const ucontext_t *context) {
    ThreadClock *clock = &sampler->clocks[slot];
    KernelStack kernel[MOST_KERNEL_STACKS];
    uint64_t end = 0;
    uint32_t count = from_perf ? (uint32_t)perf_peek(&clock->perf, kernel, MOST_KERNEL_STACKS, &end) : 0;
    uint64_t start = clock_now();
    if (start >= clock->next_walk_at) {
        for (uint32_t left = MAX(count, 1); left > 0; left--) {
            uint32_t weight = (uint32_t)random_round(start + left, clock->deferred_weight, left) / left;
            take_sample(sampler, slot, weight, count ? &kernel[count - left] : NULL, context);
            clock->deferred_weight -= weight;
        }
        uint64_t now = clock_now();
        clock->next_walk_at = now + MIN(now - start, MILLISECOND); /* longer than that, and we were preempted */
    }
    if (from_perf) {
        perf_release(&clock->perf, end);
    }
    thread_tracker_note_work(sampler->tracker);
}

/* The process timer signals whichever thread is running. Those with a slot are skipped: they have their own
 * clocks. */
static void on_process_timer(CpuSampler *sampler, const Signal *signal) {
    const ThreadTable *threads = &sampler->buffers->threads;
    pid_t tid = thread_id();
    for (uint32_t slot = 0, used = threads->used; slot < used; slot++) {
        if (threads->slots[slot].tid == tid) {
            return;
        }
    }
    uint32_t weight = 1 + (uint32_t)signal->info->si_overrun;
    sampler->process_timer.hits++;
    sampler->process_timer.recent_hits[tid % RECENT_HITS] = (uint64_t)tid << 32 | weight;
    take_sample(sampler, OTHER_THREADS, weight, NULL, signal->context);
}

/* A signal can outlive the clock that sent it. Any signal also serves a request of the poller, whose own signal
 * the kernel may have dropped. */
static void on_thread_signal(CpuSampler *sampler, Signal *signal) {
    ThreadClock *clock = &sampler->clocks[signal->slot];
    int asked = atomic_exchange(&clock->asked, NOT_ASKED);
    signal->was_busy |= asked == ASKED_WHILE_BUSY;
    if (atomic_exchange(&clock->is_busy, true)) {
        return;
    }
    bool from_perf = signal->sender == SENDER_PERF && clock->kind == CLOCK_KIND_PERF;
    bool has_fired = from_perf || (signal->sender == SENDER_THREAD_TIMER && clock->kind == CLOCK_KIND_TIMER);
    if (has_fired || asked) {
        uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        clock->deferred_weight += asked && clock->poll_position ? weight_of_poll(sampler, clock, cpu) : 0;
        clock->deferred_weight += has_fired ? weigh_clock(sampler, clock, signal->info, cpu) : 0;
        take_due_samples(sampler, signal->slot, from_perf, signal->context);
    }
    bool wants_timer = from_perf && (clock->poll_position || clock->switches_often);
    clock->is_busy = false;
    if (wants_timer) {
        polled_request(sampler, signal->slot);
        wake_event_signal(&sampler->poller_wake);
    }
}

void cpu_on_signal(void *state, Signal *signal) {
    CpuSampler *sampler = state;
    if (sampler->is_on && signal->sender == SENDER_PROCESS_TIMER) {
        on_process_timer(sampler, signal);
    } else if (sampler->is_on && signal->slot != OTHER_THREADS) {
        on_thread_signal(sampler, signal);
    }
}
