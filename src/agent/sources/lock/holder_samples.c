/* Samples the threads that hold locks while others wait. A sample counts only if its thread holds the lock
 * while its stack is read, and weighs as much as the waiting that goes on meanwhile. */

#include "agent/hotspot/threads.h"
#include "agent/sources/waits/wait_recorder.h"
#include "agent/walk/walk.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* With more waiters than this, a round takes a random choice of them, and scales the weights up. */
enum { MOST_CHOSEN = 8 };

typedef struct {
    WaitCopy copy;
    Holder holder;
    uint64_t weight;
} Choice;

/* Returns false if the thread runs. It is then asked for the sample, and checks for itself in its handler. */
static bool read_platform_holder(Waiters *waiters, const Choice *choice, Stack *stack) {
    EmitContext *context = waiters->observations->context;
    Event *sample = waiters->scratch;
    Address thread = choice->holder.java_thread;
    guard_begin();
    pid_t tid = thread_tid(thread);
    uint64_t cpu = clock_read(clock_of_thread(tid));
    guard_refresh();
    bool holds = tid && holder_is(choice->copy.place, thread);
    bool is_outside_java = holds && anchor_position(thread + vm.thread.anchor).sp;
    if (is_outside_java) {
        walk_waiter(thread, stack);
        mounted_read(thread, &sample->mounted);
        sample->tid = tid;
    }
    guard_end();
    if (!holds || (is_outside_java && clock_read(clock_of_thread(tid)) == cpu)) {
        return true;
    }
    uint32_t number = ledger_find_thread(context->ledger, tid);
    stack->count = 0;
    if (number != OTHER_THREADS) {
        context->buffers->threads.slots[number].held_place = (uint16_t)choice->copy.place;
        context->buffers->threads.slots[number].holder_due += choice->weight; /* it may be off its CPU */
        buffers_ask_thread(context->buffers, number, tid);
    }
    return number == OTHER_THREADS;
}

static void read_unmounted_holder(Waiters *waiters, const Choice *choice, Stack *stack) {
    guard_begin();
    walk_unmounted(choice->holder.object, stack);
    virtual_thread_read(choice->holder.object, &waiters->scratch->mounted);
    guard_refresh();
    Holder now = holder_of(&waiters->observations->context->buffers->threads, &choice->copy);
    stack->count = now.java_id == choice->holder.java_id && !now.java_thread ? stack->count : 0;
    guard_end();
}

static void sample_holder(Waiters *waiters, const Choice *choice) {
    Event *sample = waiters->scratch;
    Stack stack = {sample->frames, .limit = waiters->observations->context->buffers->stack_depth};
    *sample = (Event){OBSERVED_HOLDER, .time = clock_now(), .weight = choice->weight};
    if (choice->holder.java_thread && !read_platform_holder(waiters, choice, &stack)) {
        return;
    }
    if (!choice->holder.java_thread && choice->holder.object) {
        read_unmounted_holder(waiters, choice, &stack);
    }
    sample->frame_count = stack.count;
    sample->truncated = stack.truncated;
    observations_write(waiters->observations, sample);
}

bool holder_samples_take(Waiters *waiters) {
    Choice chosen[MOST_CHOSEN];
    uint64_t count = 0;
    for (int place = 0; place < LOCK_PLACES; place++) {
        WaitCopy copy;
        if (waits_copy(place, &copy)) {
            uint64_t index = count < MOST_CHOSEN ? count : random_below(++waiters->draws, count + 1);
            if (index < MOST_CHOSEN) {
                chosen[index].copy = copy;
            }
            count++;
        }
    }
    size_t size = MIN(count, MOST_CHOSEN);
    for (size_t i = 0; i < size; i++) {
        Choice *choice = &chosen[i], *same = chosen;
        guard_begin();
        choice->holder = holder_of(&waiters->observations->context->buffers->threads, &choice->copy);
        guard_end();
        choice->weight = 0;
        while (same->holder.java_id != choice->holder.java_id) {
            same++;
        }
        /* One that has just got its lock is no longer waiting. */
        bool waits = choice->holder.java_id != choice->copy.wait.java_id;
        same->weight += waits ? waiters->interval * choice->copy.stands_for * count / size : 0;
    }
    for (size_t i = 0; i < size; i++) {
        if (chosen[i].weight) {
            sample_holder(waiters, &chosen[i]);
        }
    }
    return count > 0;
}
