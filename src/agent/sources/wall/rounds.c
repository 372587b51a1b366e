/* The writer's rounds over the threads that have a slot. wall.h has the design. */
#include "agent/hotspot/monitors.h"
#include "agent/sources/wall/sleeping_thread.h"
#include "agent/sources/wall/wall.h"
#include "agent/threads/thread_filter.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* Limits on how many active and dormant threads a round examines, on average. With more, each round samples a
 * random subset of them, and scales the weights up: a thread is examined once in a block of several rounds, and
 * that sample stands for the whole block. The block's length is fixed beforehand and the round within it is
 * random, so the samples are unbiased. */
enum { MOST_ACTIVE_EXAMINED = 64, MOST_DORMANT_EXAMINED = 128 };
/* A thread is dormant once it has used no CPU time for this many rounds. */
enum { ROUNDS_UNTIL_DORMANT = 20 };

/* Batches are delayed so that about a hundred are written in a second. The delay is bounded, as they are lost
 * if the process is killed. */
#define DELAY_PER_THREAD (10 * MILLISECOND)
#define LONGEST_DELAY (10 * SECOND)

#define ANSWER_TIMEOUT SECOND

/* A round that is this late means that the whole process was suspended, as by SIGSTOP or a debugger. */
#define SHORTEST_SUSPENSION (250 * MILLISECOND)
#define PAUSE_AFTER_SUSPENSION (50 * MILLISECOND)

static uint64_t random_choice(Wall *wall, uint64_t choices) {
    return random_below(++wall->random_state, choices);
}

static uint32_t number_of(const Wall *wall, const WallThread *thread) {
    return (uint32_t)(thread - wall->threads);
}

static ThreadSlot *slot_of(const Wall *wall, const WallThread *thread) {
    return &wall->buffers->threads.slots[number_of(wall, thread)];
}

typedef struct {
    uint64_t first, last; /* in ticks: when the thread was really seen, so samples fall in the right span */
    uint64_t count, state;
} ObservedBatch;

static uint64_t key_of_thread(Wall *wall, const WallThread *thread) {
    EmitContext *context = wall->context;
    MountedThread mounted = {0};
    if (thread->mounted) {
        stack_trie_get(&context->stacks, thread->mounted, &context->scratch);
        memcpy(&mounted, context->scratch.data,
               context->scratch.failed ? 0 : MIN(context->scratch.size, sizeof mounted));
    }
    return thread_key_at_sample(context->thread_keys, number_of(wall, thread), &mounted);
}

/* The frames are those of `stack`, or if that is NULL, of the thread's sleeping stack. */
static void write_batch(Wall *wall, const WallThread *thread, ObservedBatch batch, const Stack *stack) {
    EmitContext *context = wall->context;
    uint64_t interval = wall->interval;
    if (batch.count && emit_admit(context, KIND_WALL, batch.count * interval)) {
        uint64_t key = stack ? names_stack(context->names, stack->frames, stack->count, stack->truncated)
                             : emit_stack_from_trie(context, thread->stack, thread->truncated);
        wall_events_write(context, (WallBatch){batch.first, batch.last - batch.first, batch.count, batch.state},
                          key_of_thread(wall, thread), key);
    }
}

static void write_sleep(Wall *wall, WallThread *thread, uint64_t until) {
    if (thread->stack && until > thread->written_until) {
        uint64_t first = thread->first_seen ? thread->first_seen : thread->last_seen;
        write_batch(
            wall, thread,
            (ObservedBatch){first, thread->last_seen, until - thread->written_until, STATE_SLEEPING_KEY}, NULL);
        thread->written_until = until;
        thread->first_seen = 0;
    }
}

static void end_sleep(Wall *wall, WallThread *thread, uint64_t until) {
    write_sleep(wall, thread, until);
    stack_trie_drop(&wall->context->stacks, thread->stack);
    stack_trie_drop(&wall->context->stacks, thread->mounted);
    thread->stack = thread->mounted = 0;
}

static void note_asleep(const Wall *wall, WallThread *thread) {
    thread->last_seen = clock_now() - wall->context->origin;
    thread->first_seen = thread->first_seen ? thread->first_seen : thread->last_seen;
}

/* Records the samples that a thread was asked for and has not taken. They count, but have no stack. */
static void give_up_on_signal(Wall *wall, WallThread *thread) {
    uint64_t count = atomic_exchange(&thread->due, 0) / wall->interval;
    Stack note = {&(Frame){.note = NOTE_NO_ANSWER, .kind = FRAME_NOTE}, .count = 1};
    uint64_t now = clock_now() - wall->context->origin;
    write_batch(wall, thread,
                (ObservedBatch){now - MIN(count * wall->interval, now), now, count, STATE_RUNNABLE_KEY}, &note);
}

static void ask_thread(Wall *wall, WallThread *thread, uint64_t until, bool has_run) {
    end_sleep(wall, thread, thread->sampled_until);
    if (has_run && thread->due >= ANSWER_TIMEOUT) {
        give_up_on_signal(wall, thread);
    }
    thread->due += (until - thread->sampled_until) * wall->interval;
    thread_tracker_ask(wall->tracker, number_of(wall, thread), thread->tid);
    thread->written_until = until;
}

/* A batch's samples are read as evenly spaced. If the thread has run in between, that would put some of them
 * into a request that it served, and take others out of it. */
static bool needs_exact_times(const Wall *wall) {
    const EmitContext *context = wall->context;
    return context->kinds->interval[KIND_REQUESTS] || context->kinds->interval[KIND_TRACE] ||
           emit_ledger_of(context, KIND_SPAN)->is_enabled;
}

static void begin_sleep(Wall *wall, WallThread *thread, const SleepingThread *sleeping, uint64_t until) {
    const Stack *stack = &sleeping->stack;
    StackTrie *stacks = &wall->context->stacks;
    uint32_t number = stack_trie_put(stacks, stack->frames, stack->count * sizeof(Frame));
    uint32_t mounted =
        thread_keys_name_differs(wall->context->thread_keys, number_of(wall, thread), &sleeping->mounted)
            ? stack_trie_put(stacks, &sleeping->mounted,
                             offsetof(MountedThread, name) + strlen(sleeping->mounted.name))
            : 0;
    bool is_same = number == thread->stack && stack->truncated == thread->truncated &&
                   mounted == thread->mounted && !needs_exact_times(wall);
    end_sleep(wall, thread, is_same ? thread->written_until : thread->sampled_until);
    give_up_on_signal(wall, thread);
    thread->stack = number;
    thread->mounted = mounted;
    thread->truncated = stack->truncated;
    thread->first_seen = is_same && number ? thread->first_seen : 0;
    note_asleep(wall, thread);
    if (!number) {
        write_batch(wall, thread,
                    (ObservedBatch){thread->last_seen, thread->last_seen, until - thread->sampled_until,
                                    STATE_SLEEPING_KEY},
                    stack);
        thread->written_until = until;
    }
}

/* Samples the thread for the rounds up to `until`. False if its state could not be read; its next sample then
 * covers these rounds too. */
static bool examine(Wall *wall, WallThread *thread, uint64_t until, bool renamed) {
    uint64_t cpu = clock_read(clock_of_thread(thread->tid));
    bool has_run = cpu != thread->cpu;
    if (thread->stack && !has_run && !renamed) {
        note_asleep(wall, thread);
        return true;
    }
    SleepingThread sleeping = {{wall->frames, .limit = wall->buffers->stack_depth}, .cpu = cpu};
    thread->last_active = has_run && thread->cpu ? wall->round : thread->last_active;
    slot_of(wall, thread)->sampled = true;
    ThreadActivity activity = sleeping_thread_examine(slot_of(wall, thread)->java_thread, thread->tid,
                                                      wall->with_native_frames, &sleeping);
    thread->cpu = sleeping.cpu;
    if (activity == THREAD_ASLEEP && sleeping.mounted.is_virtual && sleeping.is_at_monitor &&
        monitors_unmount()) {
        end_sleep(wall, thread, thread->sampled_until); /* pinned; monitor events cover this wait */
        thread->written_until = until;
    } else if (activity == THREAD_ASLEEP) {
        begin_sleep(wall, thread, &sleeping, until);
    } else if (activity == THREAD_RUNNING) {
        ask_thread(wall, thread, until, has_run);
    } else {
        end_sleep(wall, thread, thread->sampled_until);
    }
    return activity != THREAD_UNKNOWN;
}

static bool is_active(const Wall *wall, const WallThread *thread) {
    return thread->last_active && wall->round < thread->last_active + ROUNDS_UNTIL_DORMANT;
}

static void plan_block(Wall *wall, WallThread *thread, uint64_t start) {
    uint64_t length = is_active(wall, thread) ? wall->active / MOST_ACTIVE_EXAMINED + 1
                                              : wall->dormant / MOST_DORMANT_EXAMINED + 1;
    thread->block_end = start + length;
    thread->next_visit = start + random_choice(wall, length);
}

static bool is_filtered_out(const Wall *wall, const WallThread *thread) {
    ThreadTable *threads = &wall->buffers->threads;
    pthread_mutex_lock(&threads->lock);
    bool wanted = wall_wants(wall, thread->tid, slot_thread_name(slot_of(wall, thread)).os_name.data);
    pthread_mutex_unlock(&threads->lock);
    return !wanted;
}

static void visit(Wall *wall, WallThread *thread) {
    ThreadSlot *slot = slot_of(wall, thread);
    uint32_t name_version = slot->name_version;
    bool renamed = name_version != thread->name_version;
    uint64_t until = MAX(thread->block_end, wall->round + 1);
    thread->name_version = name_version;
    thread->is_filtered_out = renamed ? is_filtered_out(wall, thread) : thread->is_filtered_out;
    thread->excluded = thread->is_filtered_out && !thread_filter_has_added(thread->tid);
    if (thread->excluded) {
        end_sleep(wall, thread, thread->sampled_until);
        thread->written_until = thread->sampled_until = until;
        slot->sampled = true; /* so that a new name is noticed */
    } else if (examine(wall, thread, until, renamed)) {
        thread->sampled_until = until;
    }
    plan_block(wall, thread, until);
}

/* If the writer was late, a new thread also counts for the missed rounds since it began. Each of those would
 * have come at a random point of its interval. */
static uint64_t first_round_of(Wall *wall, const WallThread *thread, uint64_t first_missed) {
    int64_t since_began = (int64_t)(slot_of(wall, thread)->added_at - wall->context->origin - wall->began);
    uint64_t round = ((uint64_t)MAX(since_began, 0) + random_choice(wall, wall->interval)) / wall->interval;
    return MIN(MAX(round, first_missed), wall->round);
}

static void make_round(Wall *wall, uint64_t first_missed) {
    const ThreadTable *threads = &wall->buffers->threads;
    uint32_t active = 0, dormant = 0, covered = 0;
    for (uint32_t number = OTHER_THREADS + 1; number < threads->used; number++) {
        WallThread *thread = &wall->threads[number];
        if (!thread->tid && (thread->tid = threads->slots[number].tid)) {
            thread->written_until = thread->sampled_until = first_round_of(wall, thread, first_missed);
            thread->next_visit = wall->round;
        }
        if (thread->tid && thread->next_visit <= wall->round) {
            visit(wall, thread);
        }
        covered += thread->tid != 0;
        *(is_active(wall, thread) ? &active : &dormant) += thread->tid && !thread->excluded;
    }
    covered += (uint32_t)wall_sample_overflow(wall, wall->round + 1 - first_missed);
    size_t uncovered = threads->used == threads->capacity ? MAX(proc_count_threads(), covered) - covered : 0;
    emit_ledger_of(wall->context, KIND_WALL)->lost[LOSS_MEMORY] +=
        uncovered * (wall->round + 1 - first_missed) * wall->interval;
    wall->active = active;
    wall->dormant = dormant;
}

/* When a suspended process resumes, every thread runs for a moment to go back to its wait. So a thread that was
 * asleep counts as asleep for the whole suspension, less the CPU time that it has used. */
static void extend_sleeps_over_suspension(Wall *wall, uint64_t round) {
    for (uint32_t number = OTHER_THREADS + 1; number < wall->buffers->threads.used; number++) {
        WallThread *thread = &wall->threads[number];
        uint64_t cpu = thread->stack ? clock_read(clock_of_thread(thread->tid)) : 0;
        uint64_t awake = cpu >= thread->cpu ? (cpu - thread->cpu) / wall->interval : round;
        if (thread->stack && round - MIN(awake, round) > thread->sampled_until) {
            thread->sampled_until = round - awake;
            note_asleep(wall, thread);
        }
    }
}

uint64_t wall_rounds_tick(void *state, EmitContext *context, uint64_t ticks) {
    Wall *wall = state;
    if (!wall->tracker->takes_requests) {
        return UINT64_MAX;
    }
    uint64_t interval = wall->interval;
    if (!wall->due) {
        /* The first tick can be late, as the writer reads symbol tables for its first samples. */
        uint64_t started_at = wall->started_at;
        uint64_t start = started_at ? MIN(started_at - context->origin, ticks) : ticks;
        wall->began = start - interval; /* of round 0, which is never made; it may wrap */
    } else if (ticks >= wall->due + SHORTEST_SUSPENSION && !wall->has_paused) {
        extend_sleeps_over_suspension(wall, (ticks - wall->began) / interval);
        wall->has_paused = true;
        return wall->due = ticks + PAUSE_AFTER_SUSPENSION;
    } else if (ticks >= wall->due) {
        wall->has_paused = false;
        uint64_t next = wall->round + 1;
        wall->round = (ticks - wall->began) / interval;
        make_round(wall, next);
    } else {
        return wall->due;
    }
    /* Each round is at a random point of its interval, so it can't fall into step with the application's
     * timers. */
    return wall->due = wall->began + (wall->round + 1) * interval + random_choice(wall, interval);
}

/* Writes the batches that have been delayed for long enough, or all of them. */
void wall_rounds_flush(void *state, EmitContext *context, FlushReason reason) {
    (void)context;
    Wall *wall = state;
    uint64_t now = wall->round + 1;
    uint64_t delay = MIN((wall->active + wall->dormant) * DELAY_PER_THREAD, LONGEST_DELAY) / wall->interval;
    for (uint32_t number = 0; number < wall->buffers->threads.used; number++) {
        WallThread *thread = &wall->threads[number];
        if (reason == FLUSH_LAST) {
            wall_rounds_end_thread(wall, number);
        } else if (reason >= FLUSH_ENDS_CHUNK || now >= thread->written_until + delay) {
            write_sleep(wall, thread, MIN(thread->sampled_until, now));
        }
    }
}

void wall_rounds_end_thread(void *state, uint32_t slot) {
    Wall *wall = state;
    WallThread *thread = &wall->threads[slot];
    if (thread->tid) {
        bool is_still_asleep = clock_read(clock_of_thread(thread->tid)) == thread->cpu;
        end_sleep(wall, thread, is_still_asleep ? wall->round + 1 : thread->sampled_until);
        give_up_on_signal(wall, thread);
        *thread = (WallThread){0};
    }
}
