/* The handler's part in wall-clock sampling: a running thread answers a round of record/wall.c. */
#include "os/clock.h"
#include "os/thread.h"
#include "sampler/state.h"
#include "walk/walk.h"

static void answer(const CpuSampler *sampler, ThreadSlot *slot, const ucontext_t *context) {
    uint64_t weight = atomic_exchange(&slot->wall_due, 0);
    Claim claim;
    Stack stack = weight ? inbox_begin_observation(sampler->inbox, &claim) : (Stack){0};
    if (!stack.frames) {
        sampler->inbox->news[ACCOUNT_WALL].ring_full += weight;
        return;
    }
    walk_stack(context, sampler->options->native_stacks != CSTACK_NO, &stack);
    *(Observation *)claim.record =
        (Observation){OBSERVED_RUNNING, thread_id(), clock_now(), weight, .position = stack.position};
    inbox_finish_observation(sampler->inbox, claim, &stack, (Text){"", 0});
}

bool wall_on_signal(const CpuSampler *sampler, const siginfo_t *info, const ucontext_t *context) {
    uint64_t number = (uint64_t)info->si_value.sival_ptr - WALL_COOKIE;
    const Roster *roster = sampler ? &sampler->inbox->roster : NULL;
    if (roster && number < roster->used && roster->slots[number].tid == thread_id()) {
        answer(sampler, &roster->slots[number], context);
    }
    return number <= UINT32_MAX;
}
