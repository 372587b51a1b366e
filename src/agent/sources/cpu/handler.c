/* The signal handler: decides whose signal it is and how many samples it stands for, and takes them. */
#include <sys/prctl.h>

#include "agent/hotspot/threads.h"
#include "agent/sources/cpu/sampler.h"
#include "agent/walk/walk.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/restart.h"
#include "os/thread.h"

/* A long system call merges its signals into one, but perf keeps a kernel stack for each. */
enum { MOST_KERNEL_STACKS = 8 };

atomic_bool is_our_descriptor[MOST_DESCRIPTORS];

static void take_sample(CpuSampler *sampler, uint32_t slot, uint32_t weight, const KernelStack *kernel,
                        const ucontext_t *context) {
    Entry entry;
    sampler->explained += sampler->clocks[slot].place ? 0 : weight * sampler->interval;
    if (!weight || !buffers_begin(sampler->buffers, slot, weight, clock_now(), &entry)) {
        return;
    }
    if (slot == OTHER_THREADS) {
        entry.sample->tid = thread_id();
        prctl(PR_GET_NAME, entry.sample->os_name);
    } else if (sampler->buffers->threads.slots[slot].has_left_java) {
        /* Taking a thread down is the JVM's work, and no part of what Java reports as the thread's CPU time. */
        entry.sample->tid = thread_id();
        memcpy(entry.sample->os_name, "ended thread", sizeof "ended thread");
    }
    for (uint32_t i = 0; kernel && i < kernel->depth && !entry.stack.truncated; i++) {
        stack_push(&entry.stack, (Frame){.pc = perf_frame(kernel, i) - (i > 0), .kind = FRAME_KERNEL});
    }
    walk_stack(context, sampler->options->native_stacks != CSTACK_NO, &entry.stack);
    mounted_read(thread_current(), &entry.sample->mounted);
    buffers_finish(sampler->buffers, &entry);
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
    if (!clock->place) {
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
    if (start >= clock->hold_until) {
        for (uint32_t left = MAX(count, 1); left > 0; left--) {
            uint32_t weight = (uint32_t)random_round(start + left, clock->owed, left) / left;
            take_sample(sampler, slot, weight, count ? &kernel[count - left] : NULL, context);
            clock->owed -= weight;
        }
        uint64_t now = clock_now();
        clock->hold_until = now + MIN(now - start, MILLISECOND); /* longer than that, and we were preempted */
    }
    if (from_perf) {
        perf_release(&clock->perf, end);
    }
    if (sampler->scanner_is_idle && atomic_exchange(&sampler->scanner_is_idle, false)) {
        wake_event_signal(&sampler->scanner_wake);
    }
}

/* The process's timer signals whichever thread is running. Only those without a slot are its business. */
static void on_net(CpuSampler *sampler, const siginfo_t *info, const ucontext_t *context) {
    const ThreadTable *threads = &sampler->buffers->threads;
    pid_t tid = thread_id();
    for (uint32_t slot = 0, used = threads->used; slot < used; slot++) {
        if (threads->slots[slot].tid == tid) {
            return;
        }
    }
    sampler->netted++;
    sampler->catches[tid % RECENT_CATCHES] = (uint64_t)tid << 32 | (1 + (uint32_t)info->si_overrun);
    take_sample(sampler, OTHER_THREADS, 1 + (uint32_t)info->si_overrun, NULL, context);
}

/* A signal can outlive the recording that it was for, and then the slot is another thread's. */
static bool is_own_slot(const CpuSampler *sampler, uint64_t slot) {
    const ThreadTable *threads = &sampler->buffers->threads;
    return slot < threads->used && threads->slots[slot].tid == thread_id();
}

typedef enum { SENDER_UNKNOWN, SENDER_PERF, SENDER_TIMER, SENDER_POLLER, SENDER_WALL, SENDER_OVERFLOW } Sender;

static Sender sender_of(const siginfo_t *info) {
    if (info->si_code == POLL_IN) {
        return (unsigned)info->si_fd < MOST_DESCRIPTORS && is_our_descriptor[info->si_fd] ? SENDER_PERF
                                                                                          : SENDER_UNKNOWN;
    }
    uint64_t cookie = info->si_code == SI_TIMER ? (uint64_t)info->si_value.sival_ptr >> 32 << 32 : 0;
    return cookie == COOKIE            ? SENDER_TIMER
           : cookie == POLL_COOKIE     ? SENDER_POLLER
           : cookie == WALL_COOKIE     ? SENDER_WALL
           : cookie == OVERFLOW_COOKIE ? SENDER_OVERFLOW
                                       : SENDER_UNKNOWN;
}

/* It can also outlive its clock. The kernel drops a signal while another is pending, so any of them answers the
 * poller. Returns what that had asked. */
static int on_own_signal(CpuSampler *sampler, uint32_t slot, Sender sender, const siginfo_t *info,
                         const ucontext_t *context) {
    ThreadClock *clock = &sampler->clocks[slot];
    int asked = atomic_exchange(&clock->asked, NOT_ASKED);
    if (atomic_exchange(&clock->is_busy, true)) {
        return asked;
    }
    bool has_fired = (sender == SENDER_PERF && clock->kind == CLOCK_KIND_PERF) ||
                     (sender == SENDER_TIMER && clock->kind == CLOCK_KIND_TIMER);
    if (has_fired || asked) {
        uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        clock->owed += asked && clock->place ? weight_of_poll(sampler, clock, cpu) : 0;
        clock->owed += has_fired ? weigh_clock(sampler, clock, info, cpu) : 0;
        take_due_samples(sampler, slot, has_fired && sender == SENDER_PERF, context);
    } else if (sender == SENDER_PERF && clock->kind == CLOCK_KIND_COUNTER) {
        counter_on_signal(sampler, clock, context);
    }
    bool requests = has_fired && sender == SENDER_PERF && (clock->place || clock->switches_often);
    clock->is_busy = false;
    if (requests) {
        polled_request(sampler, slot);
        wake_event_signal(&sampler->poller_wake);
    }
    return asked;
}

bool cpu_sampler_on_signal(void *argument, const siginfo_t *info, ucontext_t *context) {
    CpuSampler *sampler = argument;
    Sender sender = sender_of(info);
    if (sender == SENDER_UNKNOWN) {
        return false;
    }
    uint32_t slot = sender != SENDER_PERF ? (uint32_t)(uintptr_t)info->si_value.sival_ptr
                    : sampler             ? sampler->slot_of_descriptor[info->si_fd]
                                          : OTHER_THREADS;
    if (sender == SENDER_TIMER && slot == OTHER_THREADS) {
        if (sampler && sampler->is_on) {
            on_net(sampler, info, context);
        }
        return true; /* it may have ended a wait that began long ago, which must not begin again */
    }
    int asked = NOT_ASKED;
    if (sampler && sender == SENDER_OVERFLOW) {
        overflow_on_signal(sampler, slot, context);
    } else if (sampler && slot != OTHER_THREADS && is_own_slot(sampler, slot)) {
        asked = on_own_signal(sampler, slot, sender, info, context);
        wall_on_signal(sampler, slot, context);
    }
    restart_interrupted_call(context, asked == ASKED_WHILE_BUSY, signals_handler());
    return true;
}
