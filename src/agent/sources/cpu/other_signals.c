/* The handler's part in the other kinds: a running thread answers a round of agent/sources/wall/rounds.c, or
 * its counter of some event has gone round. */

#include "agent/hotspot/threads.h"
#include "agent/sources/cpu/sampler.h"
#include "agent/sources/waits/holders.h"
#include "agent/walk/walk.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

/* A sample that stands for several is repeated, so there must be a bound. */
enum { MOST_REPEATS = 4096 };

/* Without a context, the sample has no frames. */
static void observe(const CpuSampler *sampler, ObservationType type, uint64_t weight,
                    const ucontext_t *context) {
    Claim claim;
    Stack stack = weight ? buffers_begin_observation(sampler->buffers, type, &claim) : (Stack){0};
    if (!stack.frames) {
        sampler->buffers->news[account_of(type)].ring_full += type == OBSERVED_HOLDER ? 0 : weight;
        return;
    }
    Event *sample = claim.record;
    if (context) {
        walk_stack(context, type != OBSERVED_HOLDER && sampler->options->native_stacks != CSTACK_NO, &stack);
    }
    *sample = (Event){type, thread_id(), clock_now(), weight, .position = stack.position};
    mounted_read(thread_current(), &sample->mounted);
    buffers_finish_observation(sampler->buffers, claim, &stack, (Text){"", 0});
}

void wall_on_signal(const CpuSampler *sampler, uint32_t number, const ucontext_t *context) {
    ThreadSlot *slot = &sampler->buffers->threads.slots[number];
    if (slot->is_asked) {
        slot->is_asked = false;
        observe(sampler, OBSERVED_RUNNING, atomic_exchange(&slot->wall_due, 0), context);
        if (slot->holder_due) {
            guard_refresh();
            observe(sampler, OBSERVED_HOLDER, atomic_exchange(&slot->holder_due, 0),
                    holder_is(slot->held_place, thread_current()) ? context : NULL);
        }
    }
}

void overflow_on_signal(const CpuSampler *sampler, uint32_t place, const ucontext_t *context) {
    uint32_t count = overflow_answer(&sampler->buffers->threads.overflow, place, thread_id());
    observe(sampler, OBSERVED_RUNNING, count * sampler->buffers->wall_interval, context);
}

/* Signals merge, so the count decides. The counter rests meanwhile, or it would count our own faults and calls.
 */
void counter_on_signal(const CpuSampler *sampler, ThreadClock *clock, const ucontext_t *context) {
    uint64_t count = perf_pause(&clock->perf);
    uint64_t weight = MIN(MAX(count / sampler->interval, clock->paid) - clock->paid, MOST_REPEATS);
    clock->paid += weight;
    sampler->buffers->news[KIND_COUNTED].offered += weight;
    observe(sampler, OBSERVED_EVENT, weight, context);
    perf_go_on(&clock->perf);
}
