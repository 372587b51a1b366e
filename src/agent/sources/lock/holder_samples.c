/* Samples the threads that hold locks while others wait. In each interval the writer makes a round over the
 * open waits, and samples their locks' holders. A sample has a stack only if its thread holds the lock while
 * the stack is read. Its weight is the time that the waiters wait during that interval. */

#include "agent/buffer/signal_sample.h"
#include "agent/hotspot/threads.h"
#include "agent/sources/lock/lock.h"
#include "agent/walk/walk.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

#define LONGEST_INTERVAL (10 * MILLISECOND)

/* With more waiters than this, a round samples a random subset of them, and scales the weights up. */
enum { MOST_CHOSEN = 8 };

typedef struct {
    WaitCopy copy;
    Holder holder;
    uint64_t weight;
} ChosenWait;

/* Returns false if the holder is running. It is then signalled to take the sample, and its handler checks that
 * it still holds the lock. */
static bool read_platform_holder(Locks *locks, const ChosenWait *wait, Stack *stack) {
    EmitContext *context = locks->waits->context;
    Event *sample = locks->waits->scratch;
    Address thread = wait->holder.java_thread;
    guard_begin();
    pid_t tid = thread_tid(thread);
    uint64_t cpu = clock_read(clock_of_thread(tid));
    guard_refresh();
    bool holds = tid && holder_is_thread(wait->copy.entry, thread);
    bool is_outside_java = holds && anchor_position(thread + vm.thread.anchor).sp;
    if (is_outside_java) {
        walk_java_frames_of(thread, stack);
        mounted_read(thread, &sample->mounted);
        sample->tid = tid;
    }
    guard_end();
    if (!holds || (is_outside_java && clock_read(clock_of_thread(tid)) == cpu)) {
        return true;
    }
    uint32_t number = thread_keys_find_slot(context->thread_keys, tid);
    stack->count = 0;
    if (number != OTHER_THREADS) {
        locks->requests[number].entry = (uint16_t)wait->copy.entry;
        locks->requests[number].due += wait->weight; /* earlier requests may be pending */
        thread_tracker_ask(locks->tracker, number, tid);
    }
    return number == OTHER_THREADS;
}

static void read_unmounted_holder(Locks *locks, const ChosenWait *wait, Stack *stack) {
    guard_begin();
    walk_unmounted(wait->holder.object, stack);
    virtual_thread_read(wait->holder.object, &locks->waits->scratch->mounted);
    guard_refresh();
    Holder now = holder_of(&locks->waits->holders, &locks->buffers->threads, &wait->copy);
    stack->count = now.java_id == wait->holder.java_id && !now.java_thread ? stack->count : 0;
    guard_end();
}

static void sample_holder(Locks *locks, const ChosenWait *wait) {
    Event *sample = locks->waits->scratch;
    Stack stack = {sample->frames, .limit = locks->buffers->stack_depth};
    *sample = (Event){KIND_LOCK, LOCK_EVENT_HOLDER, .time = clock_now(), .weight = wait->weight};
    if (wait->holder.java_thread && !read_platform_holder(locks, wait, &stack)) {
        return;
    }
    if (!wait->holder.java_thread && wait->holder.object) {
        read_unmounted_holder(locks, wait, &stack);
    }
    sample->frame_count = stack.count;
    sample->truncated = stack.truncated;
    emit_event(locks->waits->context, sample);
}

/* Returns whether any thread was waiting for a lock. */
static bool take_round(Locks *locks) {
    ChosenWait chosen[MOST_CHOSEN];
    uint64_t count = 0;
    FOR_EACH_WAIT(copy, 0, LOCK_ENTRIES) {
        uint64_t index = count < MOST_CHOSEN ? count : random_below(++locks->random_state, count + 1);
        if (index < MOST_CHOSEN) {
            chosen[index].copy = copy;
        }
        count++;
    }
    size_t size = MIN(count, MOST_CHOSEN);
    for (size_t i = 0; i < size; i++) {
        ChosenWait *wait = &chosen[i], *same = chosen;
        guard_begin();
        wait->holder = holder_of(&locks->waits->holders, &locks->buffers->threads, &wait->copy);
        guard_end();
        wait->weight = 0;
        while (same->holder.java_id != wait->holder.java_id) {
            same++;
        }
        /* A thread that has just got its lock is no longer waiting. */
        bool waits = wait->holder.java_id != wait->copy.wait.java_id;
        same->weight += waits ? locks->interval * wait->copy.stands_for * count / size : 0;
    }
    for (size_t i = 0; i < size; i++) {
        if (chosen[i].weight) {
            sample_holder(locks, &chosen[i]);
        }
    }
    return count > 0;
}

/* As often as CPU or wall-clock samples are taken, within bounds. */
static uint64_t choose_interval(const KindSet *kinds) {
    uint64_t interval = LONGEST_INTERVAL;
    interval = kinds->interval[KIND_CPU] ? MIN(interval, kinds->interval[KIND_CPU]) : interval;
    interval = kinds->interval[KIND_WALL] ? MIN(interval, kinds->interval[KIND_WALL]) : interval;
    return MAX(interval, MILLISECOND);
}

/* Rounds come at a random point of each interval, until no thread has waited for a second. The next wait then
 * wakes the writer. */
uint64_t holder_samples_tick(void *state, EmitContext *context, uint64_t ticks) {
    Locks *locks = state;
    uint64_t now = context->origin + ticks;
    if (!waits_since.lock) {
        return UINT64_MAX;
    }
    if (locks->round_due && now < locks->round_due) {
        return locks->round_due - context->origin;
    }
    locks->interval = choose_interval(context->kinds);
    bool has_waiters = locks->round_due && take_round(locks);
    if (has_waiters || (now > locks->last_wait + SECOND && waits_take_new_lock_wait())) {
        locks->last_wait = now;
    } else if (now > locks->last_wait + SECOND) {
        locks->round_due = 0;
        return UINT64_MAX;
    }
    uint64_t start = MAX(locks->round_end, now);
    locks->round_end = start + locks->interval;
    locks->round_due = start + random_below(++locks->random_state, locks->interval);
    return locks->round_due - context->origin;
}

void holder_samples_on_signal(void *state, Signal *signal) {
    const Locks *locks = state;
    HolderRequest *request = signal->is_asked && locks->requests ? &locks->requests[signal->slot] : NULL;
    uint64_t weight = request && request->due ? atomic_exchange(&request->due, 0) : 0;
    if (weight) {
        guard_refresh();
        const ucontext_t *context = holder_is_thread(request->entry, thread_current()) ? signal->context : NULL;
        signal_sample_take(locks->buffers,
                           (SignalSample){KIND_LOCK, LOCK_EVENT_HOLDER, weight, context, false});
    }
}
