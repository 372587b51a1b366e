/* The set of threads that the poller reads. polled_threads.c decides which they are. */
#include "agent/sources/cpu/cpu.h"
#include "base/min_max.h"
#include "os/clock.h"

/* With more polled threads than this, a new one is added only once it has used CPU time. Many threads that each
 * run once are better sampled by their timers. */
enum { MOST_FOR_NEW_THREADS = 128 };

bool polled_can_add(const CpuSampler *sampler, uint32_t slot, uint32_t most) {
    const ThreadSlot *thread = sampler_slot(sampler, slot);
    return sampler->polled.count < most && !sampler->clocks[slot].poll_position && thread->state == SLOT_LIVE &&
           sampler->polls && !is_own_thread(thread->os_name);
}

void polled_add(CpuSampler *sampler, uint32_t slot, uint64_t cpu) {
    PolledSet *set = &sampler->polled;
    ThreadClock *clock = &sampler->clocks[slot];
    set->threads[set->count++] = (PolledThread){slot, sampler_slot(sampler, slot)->os_id, .cpu = cpu};
    clock->poll_position = (uint16_t)set->count;
    clock->reviewed_cpu = cpu;
    clock->reviewed_at = clock_now();
    clock->uses_ticks = false;
    if (set->count == 1) {
        wake_event_signal(&sampler->poller_wake);
    }
}

void polled_add_new(CpuSampler *sampler, uint32_t slot, uint64_t cpu) {
    sampler->clocks[slot].reviewed_cpu = cpu;
    sampler->clocks[slot].reviewed_at = clock_now();
    if (sampler->clocks[slot].kind == CLOCK_KIND_TIMER && polled_can_add(sampler, slot, MOST_FOR_NEW_THREADS)) {
        polled_add(sampler, slot, cpu);
    }
}

void polled_remove(CpuSampler *sampler, uint32_t slot) {
    PolledSet *set = &sampler->polled;
    uint16_t poll_position = sampler->clocks[slot].poll_position;
    if (poll_position) {
        PolledThread *thread = &set->threads[poll_position - 1];
        set->unread_cpu += MAX(sampler_slot(sampler, slot)->cpu, thread->cpu) - thread->cpu;
        *thread = set->threads[--set->count];
        sampler->clocks[thread->slot].poll_position = poll_position;
        sampler->clocks[slot].poll_position = 0;
    }
}
