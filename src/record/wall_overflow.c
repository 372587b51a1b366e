/* Wall-clock samples of the threads that have no slot. Nothing is remembered of them, so each round takes the
 * recent ones and a random few of the rest, whose weights are scaled up. */
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "record/sleeper.h"
#include "record/thread_filter.h"
#include "record/wall.h"

enum { USUAL_CHOSEN = 16, MOST_CHOSEN = RECENT_OVERFLOW + 4 * USUAL_CHOSEN };

typedef struct {
    OverflowThread thread;
    uint64_t stands_for;
} Choice;

static size_t choose(Wall *wall, const Overflow *overflow, Choice chosen[MOST_CHOSEN]) {
    size_t count = 0;
    for (size_t i = 0; i < RECENT_OVERFLOW; i++) {
        if (overflow->recent[i]) {
            chosen[count++] = (Choice){*overflow->recent[i], 1};
        }
    }
    uint64_t stride = MAX(overflow->count / USUAL_CHOSEN, 1);
    for (uint64_t place = random_below(++wall->chance, stride);
         overflow->count && place < overflow->capacity && count < MOST_CHOSEN; place += stride) {
        if (overflow->threads[place].tid && !overflow->threads[place].is_recent) {
            chosen[count++] = (Choice){overflow->threads[place], stride};
        }
    }
    return count;
}

static ThreadActivity sample(Wall *wall, OverflowThread thread, uint64_t count) {
    Desk *desk = wall->desk;
    Sleeper sleeper = {{wall->frames, .limit = desk->inbox->stack_depth},
                       .cpu = clock_read(clock_of_thread(thread.tid))};
    ThreadActivity activity =
        sleeper_examine(thread.java_thread, thread.tid, wall->with_native_frames, &sleeper);
    char os_name[THREAD_NAME_SIZE] = "";
    if (!*sleeper.mounted.name) {
        proc_thread_name(thread.tid, os_name);
    }
    const char *name = *os_name ? os_name : sleeper.mounted.name;
    if (activity == THREAD_UNKNOWN ||
        !(wall_wants(wall, thread.tid, name) || thread_filter_has_added(thread.tid))) {
        return THREAD_UNKNOWN;
    }
    if (activity == THREAD_RUNNING) {
        signals_send(desk->inbox->wall_signal, thread.tid, OVERFLOW_COOKIE + MIN(count, UINT32_MAX));
    } else if (desk_admit(desk, ACCOUNT_WALL, count * wall->interval)) {
        const Stack *stack = &sleeper.stack;
        uint64_t key = names_stack(desk->names, stack->frames, stack->count, stack->truncated);
        uint64_t own = ledger_stranger_key(desk->ledger, thread.tid, &sleeper.mounted, name);
        desk_write_wall(desk, (WallRun){clock_now() - desk->origin, .count = count, STATE_SLEEPING_KEY}, own,
                        key);
    }
    return activity;
}

size_t wall_sample_overflow(Wall *wall, uint64_t rounds) {
    Roster *roster = &wall->desk->inbox->roster;
    Choice chosen[MOST_CHOSEN];
    pthread_mutex_lock(&roster->lock);
    size_t count = choose(wall, &roster->overflow, chosen), covered = roster->overflow.count;
    pthread_mutex_unlock(&roster->lock);
    for (size_t i = 0; i < count; i++) {
        if (sample(wall, chosen[i].thread, rounds * chosen[i].stands_for) == THREAD_RUNNING) {
            pthread_mutex_lock(&roster->lock);
            overflow_make_recent(&roster->overflow, chosen[i].thread.tid);
            pthread_mutex_unlock(&roster->lock);
        }
    }
    return covered;
}
