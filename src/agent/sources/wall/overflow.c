/* Wall-clock samples of the threads that have no slot in the thread table. No state is kept for them between
 * rounds. Each round samples those in the overflow table's `recent` list, which are new or were recently found
 * running, and a random subset of the rest, whose weights are scaled up. */
#include "agent/sources/wall/sleeping_thread.h"
#include "agent/sources/wall/wall.h"
#include "agent/threads/thread_filter.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

enum { USUAL_CHOSEN = 16, MOST_CHOSEN = RECENT_OVERFLOW + 4 * USUAL_CHOSEN };

/* After this many unanswered signals, a thread is assumed to block the signal. */
enum { MOST_ASKS = 100 };

typedef struct {
    pid_t tid;
    Address java_thread;
    uint64_t stands_for;
} ChosenThread;

static size_t choose(Wall *wall, const ThreadOverflow *overflow, ChosenThread chosen[MOST_CHOSEN]) {
    size_t count = 0;
    for (size_t i = 0; i < RECENT_OVERFLOW; i++) {
        if (overflow->recent[i]) {
            chosen[count++] = (ChosenThread){overflow->recent[i]->tid, overflow->recent[i]->java_thread, 1};
        }
    }
    uint64_t stride = MAX(overflow->count / USUAL_CHOSEN, 1);
    for (uint64_t index = random_below(++wall->random_state, stride);
         overflow->count && index < overflow->capacity && count < MOST_CHOSEN; index += stride) {
        if (overflow->threads[index].tid && !overflow->threads[index].is_recent) {
            chosen[count++] =
                (ChosenThread){overflow->threads[index].tid, overflow->threads[index].java_thread, stride};
        }
    }
    return count;
}

/* Asks a running thread for `count` samples. Returns how many it has left unanswered for too long, which the
 * caller then records with no stack. */
static uint64_t ask(const Wall *wall, pid_t tid, uint64_t count) {
    SampleBuffers *buffers = wall->buffers;
    ThreadOverflow *overflow = &buffers->threads.overflow;
    uint64_t unanswered = 0;
    pthread_mutex_lock(&buffers->threads.lock);
    OverflowThread *thread = overflow_find(overflow, tid);
    if (thread) {
        overflow_make_recent(overflow, tid);
        thread->due += (uint32_t)count;
        unsigned asks = thread->asks++;
        uint64_t cookie = signal_cookie(SENDER_OVERFLOW_REQUEST, (uint32_t)(thread - overflow->threads));
        thread_tracker_send(wall->tracker, tid, cookie, asks > 0);
        unanswered = (asks + 1) % MOST_ASKS ? 0 : atomic_exchange(&thread->due, 0);
    }
    pthread_mutex_unlock(&buffers->threads.lock);
    return unanswered;
}

static void sample(Wall *wall, ChosenThread thread, uint64_t count) {
    EmitContext *context = wall->context;
    SleepingThread sleeping = {{wall->frames, .limit = context->buffers->stack_depth},
                               .cpu = clock_read(clock_of_thread(thread.tid))};
    ThreadActivity activity =
        sleeping_thread_examine(thread.java_thread, thread.tid, wall->with_native_frames, &sleeping);
    char os_name[THREAD_NAME_SIZE] = "";
    if (!*sleeping.mounted.name) {
        proc_thread_name(thread.tid, os_name);
    }
    const char *name = *os_name ? os_name : sleeping.mounted.name;
    if (activity == THREAD_UNKNOWN ||
        !(wall_wants(wall, thread.tid, name) || thread_filter_has_added(thread.tid))) {
        return;
    }
    Stack *stack = &sleeping.stack;
    uint64_t state = activity == THREAD_RUNNING ? STATE_RUNNABLE_KEY : STATE_SLEEPING_KEY;
    if (activity == THREAD_RUNNING) {
        count = ask(wall, thread.tid, count);
        *stack = (Stack){wall->frames, .limit = context->buffers->stack_depth};
        stack_push_note(stack, NOTE_NO_ANSWER);
    }
    if (count && emit_admit(context, KIND_WALL, count * wall->interval)) {
        uint64_t key = names_stack(context->names, stack->frames, stack->count, stack->truncated);
        uint64_t own = thread_key_without_slot(context->thread_keys, thread.tid, &sleeping.mounted, name);
        wall_events_write(context, (WallBatch){clock_now() - context->origin, .count = count, state}, own, key);
    }
}

size_t wall_sample_overflow(Wall *wall, uint64_t rounds) {
    ThreadTable *threads = &wall->buffers->threads;
    ChosenThread chosen[MOST_CHOSEN];
    pthread_mutex_lock(&threads->lock);
    size_t count = choose(wall, &threads->overflow, chosen), covered = threads->overflow.count;
    pthread_mutex_unlock(&threads->lock);
    for (size_t i = 0; i < count; i++) {
        sample(wall, chosen[i], rounds * chosen[i].stands_for);
    }
    return covered;
}
