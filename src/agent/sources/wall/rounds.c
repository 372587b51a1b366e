#include "agent/sources/wall/wall.h"

#include "agent/hotspot/monitors.h"
#include "agent/sources/wall/sleeper.h"
#include "agent/threads/thread_filter.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* What a round may cost. With more threads than this, each is looked at once in a block of several rounds, and
 * that look stands for the whole block. It comes at a random place, in a block whose length was fixed
 * beforehand, so whatever the thread does has its fair chance. */
enum { MOST_ACTIVE_LOOKS = 64, MOST_DORMANT_LOOKS = 128 };
enum { ROUNDS_UNTIL_DORMANT = 20 };

/* Runs are held so that about a hundred are written in a second, but a kill should not cost too much. */
#define HOLD_FOR_A_THREAD (10 * MILLISECOND)
#define LONGEST_HOLD (10 * SECOND)

#define ANSWER_TIMEOUT SECOND

/* A round that is this late was held up with the whole process, as by SIGSTOP or a debugger. */
#define SHORTEST_STOP (250 * MILLISECOND)
#define PAUSE_AFTER_STOP (50 * MILLISECOND)

/* Times are in rounds. */
typedef struct Watch {
    pid_t tid; /* 0 if the slot is not watched */
    uint32_t namings;
    uint32_t stack;   /* on the shelf, while it is asleep; else 0 */
    uint32_t mounted; /* likewise, its MountedThread if that has another name */
    bool truncated, excluded;
    bool is_unwanted;               /* by its name; Java code can have added it all the same */
    uint64_t first_seen, last_seen; /* in ticks: the looks at the sleep that is not written yet */
    uint64_t cpu;
    uint64_t written, known; /* the rounds between these are the sleeping stack's */
    uint64_t look, block_end;
    uint64_t last_active;
} Watch;

size_t wall_bytes_for_a_thread(void) {
    return sizeof(Watch);
}

bool wall_init(Wall *wall, EmitContext *context, const KindSet *kinds, bool with_native_frames) {
    *wall = (Wall){context, kinds->interval[KIND_WALL], .with_native_frames = with_native_frames,
                   .chance = clock_now()};
    memcpy(wall->filter, kinds->filter, sizeof wall->filter);
    wall->watches = memory_allocate(context->buffers->threads.capacity * sizeof(Watch));
    wall->frames = memory_allocate(context->buffers->stack_depth * sizeof(Frame));
    if (!wall->watches || !wall->frames) {
        wall_free(wall);
    }
    return wall->watches != NULL;
}

void wall_free(Wall *wall) {
    if (wall->context) {
        memory_free(wall->watches, wall->context->buffers->threads.capacity * sizeof(Watch));
        memory_free(wall->frames, wall->context->buffers->stack_depth * sizeof(Frame));
    }
    *wall = (Wall){0};
}

static uint64_t draw(Wall *wall, uint64_t choices) {
    return random_below(++wall->chance, choices);
}

static uint32_t number_of(const Wall *wall, const Watch *watch) {
    return (uint32_t)(watch - wall->watches);
}

static ThreadSlot *slot_of(const Wall *wall, const Watch *watch) {
    return &wall->context->buffers->threads.slots[number_of(wall, watch)];
}

typedef struct {
    uint64_t first, last; /* in ticks. They are those of real looks, so that a sample falls in the right span */
    uint64_t count, state;
} Run;

static uint64_t key_of_thread(Wall *wall, const Watch *watch) {
    EmitContext *context = wall->context;
    MountedThread mounted = {0};
    if (watch->mounted) {
        stack_trie_get(&context->stacks, watch->mounted, &context->scratch);
        memcpy(&mounted, context->scratch.data,
               context->scratch.failed ? 0 : MIN(context->scratch.size, sizeof mounted));
    }
    return ledger_mounted_key(context->ledger, number_of(wall, watch), &mounted);
}

/* The frames are those of `stack`, or for NULL the watch's own. */
static void write_run(Wall *wall, const Watch *watch, Run run, const Stack *stack) {
    EmitContext *context = wall->context;
    uint64_t interval = wall->interval;
    if (run.count && desk_admit(context, KIND_WALL, run.count * interval)) {
        uint64_t key = stack ? names_stack(context->names, stack->frames, stack->count, stack->truncated)
                             : desk_shelved_stack(context, watch->stack, watch->truncated);
        desk_write_wall(context, (WallRun){run.first, run.last - run.first, run.count, run.state},
                        key_of_thread(wall, watch), key);
    }
}

static void write_sleep(Wall *wall, Watch *watch, uint64_t until) {
    if (watch->stack && until > watch->written) {
        uint64_t first = watch->first_seen ? watch->first_seen : watch->last_seen;
        write_run(wall, watch, (Run){first, watch->last_seen, until - watch->written, STATE_SLEEPING_KEY},
                  NULL);
        watch->written = until;
        watch->first_seen = 0;
    }
}

static void end_sleep(Wall *wall, Watch *watch, uint64_t until) {
    write_sleep(wall, watch, until);
    stack_trie_drop(&wall->context->stacks, watch->stack);
    stack_trie_drop(&wall->context->stacks, watch->mounted);
    watch->stack = watch->mounted = 0;
}

static void see_asleep(const Wall *wall, Watch *watch) {
    watch->last_seen = clock_now() - wall->context->origin;
    watch->first_seen = watch->first_seen ? watch->first_seen : watch->last_seen;
}

/* The thread's time still counts if it does not answer. */
static void give_up_on_signal(Wall *wall, const Watch *watch) {
    uint64_t count = atomic_exchange(&slot_of(wall, watch)->wall_due, 0) / wall->interval;
    Stack note = {&(Frame){.note = NOTE_NO_ANSWER, .kind = FRAME_NOTE}, .count = 1};
    uint64_t now = clock_now() - wall->context->origin;
    write_run(wall, watch, (Run){now - MIN(count * wall->interval, now), now, count, STATE_RUNNABLE_KEY},
              &note);
}

static void ask_thread(Wall *wall, Watch *watch, uint64_t until, bool has_run) {
    ThreadSlot *slot = slot_of(wall, watch);
    end_sleep(wall, watch, watch->known);
    if (has_run && slot->wall_due >= ANSWER_TIMEOUT) {
        give_up_on_signal(wall, watch);
    }
    slot->wall_due += (until - watch->known) * wall->interval;
    buffers_ask_thread(wall->context->buffers, number_of(wall, watch), watch->tid);
    watch->written = until;
}

static void begin_sleep(Wall *wall, Watch *watch, const Sleeper *sleeper, uint64_t until) {
    const Stack *stack = &sleeper->stack;
    StackTrie *stacks = &wall->context->stacks;
    uint32_t number = stack_trie_put(stacks, stack->frames, stack->count * sizeof(Frame));
    uint32_t mounted = ledger_has_other_name(wall->context->ledger, number_of(wall, watch), &sleeper->mounted)
                           ? stack_trie_put(stacks, &sleeper->mounted,
                                            offsetof(MountedThread, name) + strlen(sleeper->mounted.name))
                           : 0;
    bool is_same = number == watch->stack && stack->truncated == watch->truncated && mounted == watch->mounted;
    end_sleep(wall, watch, is_same ? watch->written : watch->known);
    give_up_on_signal(wall, watch);
    watch->stack = number;
    watch->mounted = mounted;
    watch->truncated = stack->truncated;
    watch->first_seen = is_same && number ? watch->first_seen : 0;
    see_asleep(wall, watch);
    if (!number) {
        write_run(wall, watch,
                  (Run){watch->last_seen, watch->last_seen, until - watch->known, STATE_SLEEPING_KEY}, stack);
        watch->written = until;
    }
}

/* False if the thread could not be seen. The next look then stands for this one too. */
static bool look(Wall *wall, Watch *watch, uint64_t until, bool renamed) {
    uint64_t cpu = clock_read(clock_of_thread(watch->tid));
    bool has_run = cpu != watch->cpu;
    if (watch->stack && !has_run && !renamed) {
        see_asleep(wall, watch);
        return true;
    }
    Sleeper sleeper = {{wall->frames, .limit = wall->context->buffers->stack_depth}, .cpu = cpu};
    watch->last_active = has_run && watch->cpu ? wall->round : watch->last_active;
    slot_of(wall, watch)->sampled = true;
    ThreadActivity activity =
        sleeper_examine(slot_of(wall, watch)->java_thread, watch->tid, wall->with_native_frames, &sleeper);
    watch->cpu = sleeper.cpu;
    if (activity == THREAD_ASLEEP && sleeper.mounted.is_virtual && sleeper.is_at_monitor &&
        monitors_unmount()) {
        end_sleep(wall, watch, watch->known); /* it is pinned, but the monitor's events cover this wait */
        watch->written = until;
    } else if (activity == THREAD_ASLEEP) {
        begin_sleep(wall, watch, &sleeper, until);
    } else if (activity == THREAD_RUNNING) {
        ask_thread(wall, watch, until, has_run);
    } else {
        end_sleep(wall, watch, watch->known);
    }
    return activity != THREAD_UNKNOWN;
}

static bool is_active(const Wall *wall, const Watch *watch) {
    return watch->last_active && wall->round < watch->last_active + ROUNDS_UNTIL_DORMANT;
}

static void plan_block(Wall *wall, Watch *watch, uint64_t start) {
    uint64_t length =
        is_active(wall, watch) ? wall->active / MOST_ACTIVE_LOOKS + 1 : wall->dormant / MOST_DORMANT_LOOKS + 1;
    watch->block_end = start + length;
    watch->look = start + draw(wall, length);
}

bool wall_wants(const Wall *wall, pid_t tid, const char *name) {
    return !text_starts_with(text_of(name), "jplumb ") && thread_filter_passes(wall->filter, tid, name);
}

static bool is_unwanted(const Wall *wall, const Watch *watch) {
    ThreadTable *threads = &wall->context->buffers->threads;
    pthread_mutex_lock(&threads->lock);
    bool wanted = wall_wants(wall, watch->tid, slot_thread_name(slot_of(wall, watch)).os_name.data);
    pthread_mutex_unlock(&threads->lock);
    return !wanted;
}

static void visit(Wall *wall, Watch *watch) {
    ThreadSlot *slot = slot_of(wall, watch);
    uint32_t namings = slot->namings;
    bool renamed = namings != watch->namings;
    uint64_t until = MAX(watch->block_end, wall->round + 1);
    watch->namings = namings;
    watch->is_unwanted = renamed ? is_unwanted(wall, watch) : watch->is_unwanted;
    watch->excluded = watch->is_unwanted && !thread_filter_has_added(watch->tid);
    if (watch->excluded) {
        end_sleep(wall, watch, watch->known);
        watch->written = watch->known = until;
        slot->sampled = true; /* so that a new name is noticed */
    } else if (look(wall, watch, until, renamed)) {
        watch->known = until;
    }
    plan_block(wall, watch, until);
}

static void make_round(Wall *wall, uint64_t first_missed) {
    const ThreadTable *threads = &wall->context->buffers->threads;
    uint32_t active = 0, dormant = 0, watched = 0;
    for (uint32_t number = OTHER_THREADS + 1; number < threads->used; number++) {
        Watch *watch = &wall->watches[number];
        if (!watch->tid && (watch->tid = threads->slots[number].tid)) {
            /* If the writer was late, the thread is as likely to have begun in any of the missed rounds. */
            watch->written = watch->known = first_missed + draw(wall, wall->round + 1 - first_missed);
            watch->look = wall->round;
        }
        if (watch->tid && watch->look <= wall->round) {
            visit(wall, watch);
        }
        watched += watch->tid != 0;
        *(is_active(wall, watch) ? &active : &dormant) += watch->tid && !watch->excluded;
    }
    watched += (uint32_t)wall_sample_overflow(wall, wall->round + 1 - first_missed);
    size_t unwatched = threads->used == threads->capacity ? MAX(proc_count_threads(), watched) - watched : 0;
    desk_account(wall->context, KIND_WALL)->lost[LOSS_MEMORY] +=
        unwatched * (wall->round + 1 - first_missed) * wall->interval;
    wall->active = active;
    wall->dormant = dormant;
}

/* After the process was stopped, every thread runs for a moment, to go back to its wait. So those that were
 * asleep count as asleep for all of the stop but their CPU time. */
static void sleep_through_stop(Wall *wall, uint64_t round) {
    for (uint32_t number = OTHER_THREADS + 1; number < wall->context->buffers->threads.used; number++) {
        Watch *watch = &wall->watches[number];
        uint64_t cpu = watch->stack ? clock_read(clock_of_thread(watch->tid)) : 0;
        uint64_t awake = cpu >= watch->cpu ? (cpu - watch->cpu) / wall->interval : round;
        if (watch->stack && round - MIN(awake, round) > watch->known) {
            watch->known = round - awake;
            see_asleep(wall, watch);
        }
    }
}

uint64_t wall_tend(Wall *wall, uint64_t ticks) {
    if (!wall->watches || !wall->context->buffers->wall_signal) {
        return UINT64_MAX;
    }
    uint64_t interval = wall->interval;
    if (!wall->due) {
        wall->began = ticks - interval; /* of round 0, which is never made; it may wrap */
    } else if (ticks >= wall->due + SHORTEST_STOP && !wall->has_paused) {
        sleep_through_stop(wall, (ticks - wall->began) / interval);
        wall->has_paused = true;
        return wall->due = ticks + PAUSE_AFTER_STOP;
    } else if (ticks >= wall->due) {
        wall->has_paused = false;
        uint64_t next = wall->round + 1;
        wall->round = (ticks - wall->began) / interval;
        make_round(wall, next);
    } else {
        return wall->due;
    }
    /* At a random point of its interval, or it could keep step with the application's timers. */
    return wall->due = wall->began + (wall->round + 1) * interval + draw(wall, interval);
}

void wall_settle(Wall *wall, bool all, bool last) {
    if (!wall->watches) {
        return;
    }
    uint64_t now = wall->round + 1;
    uint64_t hold = MIN((wall->active + wall->dormant) * HOLD_FOR_A_THREAD, LONGEST_HOLD) / wall->interval;
    for (uint32_t number = 0; number < wall->context->buffers->threads.used; number++) {
        Watch *watch = &wall->watches[number];
        if (last) {
            wall_dismiss(wall, number);
        } else if (all || now >= watch->written + hold) {
            write_sleep(wall, watch, MIN(watch->known, now));
        }
    }
}

void wall_dismiss(Wall *wall, uint32_t slot) {
    Watch *watch = wall->watches ? &wall->watches[slot] : NULL;
    if (watch && watch->tid) {
        bool sleeps_on = clock_read(clock_of_thread(watch->tid)) == watch->cpu;
        end_sleep(wall, watch, sleeps_on ? wall->round + 1 : watch->known);
        give_up_on_signal(wall, watch);
        *watch = (Watch){0};
    }
}
