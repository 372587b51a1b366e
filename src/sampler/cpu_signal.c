/* The signal handler: decides whose signal it is and how many samples it stands for, and takes them. */
#include <sys/param.h>
#include <sys/prctl.h>

#include "hotspot/threads.h"
#include "os/clock.h"
#include "os/thread.h"
#include "sampler/state.h"
#include "walk/walk.h"

/* A long system call merges its signals into one, but perf keeps a kernel stack for each. */
enum { MOST_KERNEL_STACKS = 8 };

atomic_bool is_our_descriptor[MOST_DESCRIPTORS];

static void take_sample(CpuSampler *sampler, uint32_t slot, uint32_t weight, const KernelStack *kernel,
                        const ucontext_t *context) {
    Entry entry;
    sampler->due += weight;
    if (!weight || !inbox_begin(sampler->inbox, slot, weight, clock_now(), &entry)) {
        return;
    }
    if (slot == OTHER_THREADS) {
        entry.sample->tid = thread_id();
        prctl(PR_GET_NAME, entry.sample->os_name);
    } else if (sampler->inbox->roster.slots[slot].has_left_java) {
        /* Taking a thread down is the JVM's work, and no part of what Java reports as the thread's CPU time. */
        entry.sample->tid = thread_id();
        memcpy(entry.sample->os_name, "ended thread", sizeof "ended thread");
    }
    for (uint32_t i = 0; kernel && i < kernel->depth && !entry.stack.truncated; i++) {
        stack_push(&entry.stack, (Frame){.pc = perf_frame(kernel, i) - (i > 0), .kind = FRAME_KERNEL});
    }
    walk_stack(context, sampler->options->native_stacks != CSTACK_NO, &entry.stack);
    mounted_read(thread_current(), &entry.sample->mounted);
    inbox_finish(sampler->inbox, &entry);
}

/* perf tells nothing of signals that merged or were throttled, so the thread's CPU time decides. */
static uint32_t perf_weight(const CpuSampler *sampler, ThreadClock *clock) {
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!clock->has_fired) {
        /* perf's clock also runs while a hypervisor has the CPU. Brief threads would all be rounded up. */
        clock->has_fired = cpu + SHORTEST_PERIOD > clock->next_due;
        perf_set_period(&clock->perf, clock->has_fired ? sampler->interval : clock->next_due - cpu);
    }
    if (!clock->has_fired || sampler->options->user_only) {
        return clock->has_fired;
    }
    uint64_t reach = cpu + sampler->interval / 2;
    uint64_t weight = reach < clock->next_due ? 0 : (reach - clock->next_due) / sampler->interval + 1;
    clock->next_due += weight * sampler->interval;
    return (uint32_t)weight;
}

/* With an interval below the tick, overruns count the time before a thread's first tick, and nothing counts the
 * time after its last. So the first signal stands for one whole tick instead, which is right on average. */
static uint32_t timer_weight(CpuSampler *sampler, const ThreadClock *clock, int overruns) {
    uint64_t interval = sampler->interval, tick = sampler->tick;
    if (clock->has_fired || interval >= tick || (uint64_t)overruns * interval > tick) {
        return 1 + (uint32_t)overruns;
    }
    uint64_t before = atomic_fetch_add(&sampler->first_ticks, tick);
    return (uint32_t)((before + tick) / interval - before / interval);
}

static void on_clock(CpuSampler *sampler, uint32_t slot, const siginfo_t *info, const ucontext_t *context) {
    ThreadClock *clock = &sampler->clocks[slot];
    bool perf = clock->kind == CLOCK_KIND_PERF;
    uint32_t due = perf ? perf_weight(sampler, clock) : timer_weight(sampler, clock, info->si_overrun);
    clock->owed += due;
    clock->next_due += perf ? 0 : due * sampler->interval;
    clock->has_fired = clock->has_fired || !perf;

    KernelStack kernel[MOST_KERNEL_STACKS];
    uint64_t end = 0;
    uint32_t count = perf ? (uint32_t)perf_peek(&clock->perf, kernel, MOST_KERNEL_STACKS, &end) : 0;
    uint64_t start = clock_now();
    if (start >= clock->hold_until) {
        for (uint32_t left = MAX(count, 1); left > 0; left--) {
            uint32_t weight = clock->owed / left;
            take_sample(sampler, slot, weight, count ? &kernel[count - left] : NULL, context);
            clock->owed -= weight;
        }
        uint64_t now = clock_now();
        clock->hold_until = now + MIN(now - start, MILLISECOND); /* longer than that, and we were preempted */
    }
    if (perf) {
        perf_release(&clock->perf, end);
    }
    if (sampler->watcher_is_idle && atomic_exchange(&sampler->watcher_is_idle, false)) {
        bell_ring(&sampler->watcher_bell);
    }
}

/* The process's timer signals whichever thread is running. Only those without a slot are its business. */
static void on_net(CpuSampler *sampler, const siginfo_t *info, const ucontext_t *context) {
    const Roster *roster = &sampler->inbox->roster;
    pid_t tid = thread_id();
    for (uint32_t slot = 0, used = roster->used; slot < used; slot++) {
        if (roster->slots[slot].tid == tid) {
            return;
        }
    }
    sampler->netted++;
    sampler->catches[tid % RECENT_CATCHES] = (uint64_t)tid << 32 | (1 + (uint32_t)info->si_overrun);
    take_sample(sampler, OTHER_THREADS, 1 + (uint32_t)info->si_overrun, NULL, context);
}

/* A signal can outlive the recording that it was for, and then the slot is another thread's. */
static bool is_own_slot(const CpuSampler *sampler, uint64_t slot) {
    const Roster *roster = &sampler->inbox->roster;
    return slot < roster->used && roster->slots[slot].tid == thread_id();
}

/* It can also outlive its clock. */
static void on_own_clock(CpuSampler *sampler, uint32_t slot, const siginfo_t *info, const ucontext_t *context) {
    ThreadClock *clock = &sampler->clocks[slot];
    if (atomic_exchange(&clock->is_busy, true)) {
        return;
    }
    if (clock->kind == (info->si_code == SI_TIMER ? CLOCK_KIND_TIMER : CLOCK_KIND_PERF)) {
        on_clock(sampler, slot, info, context);
    } else if (clock->kind == CLOCK_KIND_COUNTER && info->si_code != SI_TIMER) {
        counter_on_signal(sampler, clock, context);
    }
    clock->is_busy = false;
}

bool cpu_sampler_on_signal(void *argument, const siginfo_t *info, const ucontext_t *context) {
    CpuSampler *sampler = argument;
    uint64_t value = info->si_code == SI_TIMER ? (uint64_t)info->si_value.sival_ptr : 0;
    bool is_timer = value - COOKIE <= UINT32_MAX, is_wall = value - WALL_COOKIE <= UINT32_MAX;
    bool is_perf =
        info->si_code == POLL_IN && (unsigned)info->si_fd < MOST_DESCRIPTORS && is_our_descriptor[info->si_fd];
    if (!sampler || !(is_timer || is_wall || is_perf)) {
        return is_timer || is_wall || is_perf;
    }
    uint32_t slot = is_perf ? sampler->slot_of_descriptor[info->si_fd] : (uint32_t)value;
    if (is_timer && slot == OTHER_THREADS && sampler->is_on) {
        on_net(sampler, info, context);
    } else if (slot != OTHER_THREADS && is_own_slot(sampler, slot)) {
        if (!is_wall) {
            on_own_clock(sampler, slot, info, context);
        }
        /* The kernel drops a wall-clock signal while one of the clock's is pending. */
        wall_on_signal(sampler, slot, context);
    }
    return true;
}
