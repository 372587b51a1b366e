#include "agent/sources/waits/wait_recorder.h"

#include "agent/hotspot/method.h"
#include "agent/hotspot/monitors.h"
#include "agent/hotspot/threads.h"
#include "agent/walk/walk.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* A routine cut lies this far back, so that shorter waits stay whole. */
#define CUT_LAG (2 * SECOND)

/* About a hundred waits are written in a second, but a kill should not cost too much. */
#define PAUSE_FOR_A_WAIT (10 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)

/* An adopted wait can end unreported, and counts up to its last cut. So cuts are close while it is young. */
#define SHORTEST_PAUSE (20 * MILLISECOND)
enum { AGE_FOR_PAUSE = 4 };

#define HOLDER_INTERVAL (10 * MILLISECOND)

static size_t scratch_size(const Waiters *waiters) {
    return largest_observation(waiters->observations->context->buffers->stack_depth);
}

bool waiters_prepare(Waiters *waiters, Observations *observations, const KindSet *kinds) {
    uint64_t interval = MIN(kinds->interval[KIND_CPU] ? kinds->interval[KIND_CPU] : HOLDER_INTERVAL,
                            kinds->interval[KIND_WALL] ? kinds->interval[KIND_WALL] : HOLDER_INTERVAL);
    waiters->observations = observations;
    waiters->interval = MIN(MAX(interval, MILLISECOND), HOLDER_INTERVAL);
    waiters->draws = clock_now();
    waiters->scratch = waiters->scratch ? waiters->scratch : memory_allocate(scratch_size(waiters));
    return waiters->scratch != NULL;
}

void waiters_free(Waiters *waiters) {
    if (waiters->scratch) {
        memory_free(waiters->scratch, scratch_size(waiters));
    }
    *waiters = (Waiters){0};
}

static bool is_waiting(const WaitCopy *copy, Address thread, Address java_thread) {
    if (!java_thread) {
        return heap_field(heap_field(thread, heap_fields.continuation), heap_fields.tail) != 0;
    }
    if (copy->wait.kind == WAIT_IDLE) {
        return monitors_unmount() && monitor_is_blocking(java_thread); /* pinned, in Object.wait */
    }
    return copy->wait.kind == WAIT_MONITOR
               ? copy->wait.monitor && monitor_awaited(java_thread) == copy->wait.monitor
               : !copy->wait.is_unmounted && heap_field(thread, heap_fields.blocker) == waits_lock_object(copy);
}

static void name_lock(Event *wait, Address lock) {
    Buffer name = {0};
    class_read_name(heap_class(lock), &name);
    Text text = name.size ? buffer_text(&name) : text_of("[unknown]");
    wait->text_size = (uint32_t)MIN(text.size, LONGEST_OBSERVED_TEXT);
    memcpy(wait->frames + wait->frame_count, text.data, wait->text_size);
    buffer_free(&name);
}

bool waiters_observe(Waiters *waiters, const WaitCopy *copy) {
    Event *wait = waiters->scratch;
    Stack stack = {wait->frames, .limit = waiters->observations->context->buffers->stack_depth};
    guard_begin();
    Address thread = waits_thread_object(copy->place), java_thread = mounted_java_thread(thread);
    bool waits = thread && is_waiting(copy, thread, java_thread);
    if (waits) {
        Address lock = waits_lock_object(copy);
        *wait = (Event){.tid = thread_tid(java_thread),
                        .wait = {.address = copy->wait.monitor ? copy->wait.monitor : lock,
                                 .holder_tid = copy->wait.holder_tid,
                                 .holder_java_id = copy->wait.holder_java_id,
                                 .is_open = true}};
        if (java_thread) {
            mounted_read(java_thread, &wait->mounted);
            walk_waiter(java_thread, &stack);
        } else {
            virtual_thread_read(thread, &wait->mounted);
            walk_unmounted(thread, &stack);
        }
        wait->frame_count = stack.count;
        wait->truncated = stack.truncated;
        name_lock(wait, lock);
    }
    guard_end();
    return waits;
}

static void record_piece(Waiters *waiters, const WaitCopy *copy, uint64_t until) {
    Event *piece = waiters->scratch;
    uint64_t lock_since = waits_lock_since, wall_since = waits_wall_since;
    piece->time = until;
    if (copy->wait.kind != WAIT_IDLE && lock_since && lock_since < until) {
        piece->type = copy->wait.kind == WAIT_MONITOR ? OBSERVED_MONITOR : OBSERVED_PARK;
        piece->wait.length = until - MAX(copy->recorded, lock_since);
        piece->weight = piece->wait.length * copy->stands_for;
        observations_offer(waiters->observations, piece);
    }
    uint64_t interval = waiters->observations->context->buffers->wall_interval;
    if (copy->wait.is_unmounted && interval && wall_since && wall_since < until) {
        piece->type = OBSERVED_UNMOUNTED;
        piece->length = until - MAX(copy->recorded, wall_since);
        piece->weight = random_round(++waiters->draws, piece->length * copy->stands_for, interval);
        if (piece->weight) {
            observations_offer(waiters->observations, piece);
        }
    }
}

/* Adopted waits are recorded up to the present. If they stand for others, those must go on from there too. */
static bool has_weighted_adoptions(void) {
    bool found = false;
    for (int place = 0; !found && place < WAIT_PLACES; place++) {
        WaitCopy copy;
        found = waits_copy(place, &copy) && copy.wait.is_adopted && copy.stands_for > 1;
    }
    return found;
}

/* Returns the pause before the next. */
static uint64_t cut(Waiters *waiters, uint64_t now, uint64_t usual_lag) {
    uint64_t pieces = 0, adopted_at = 0, lag = has_weighted_adoptions() ? 0 : usual_lag;
    waits_begin_cut(now - lag);
    for (WaitSection section = 0; section < SECTION_COUNT; section++) {
        for (int place = waits_first_place(section); place < waits_first_place(section + 1); place++) {
            WaitCopy copy;
            if (!waits_copy(place, &copy)) {
                continue;
            }
            uint64_t until = copy.wait.is_adopted ? now : now - lag;
            adopted_at = MAX(adopted_at, copy.wait.is_adopted ? copy.wait.start : 0);
            if (copy.recorded >= until) {
                continue;
            }
            if (!waiters_observe(waiters, &copy)) {
                if (copy.wait.is_adopted) {
                    waits_drop(&copy);
                }
            } else if (waits_advance(&copy, until)) {
                record_piece(waiters, &copy, until);
                pieces++;
            }
        }
        waits_end_cut(section);
    }
    if (waits_lock_since) {
        deadlocks_find(waiters);
    }
    uint64_t pause = MIN(MAX(pieces * PAUSE_FOR_A_WAIT, SECOND), LONGEST_PAUSE);
    return adopted_at ? MIN(pause, MAX((now - MIN(adopted_at, now)) / AGE_FOR_PAUSE, SHORTEST_PAUSE)) : pause;
}

/* Rounds come at a random point of each interval, until no thread has waited for a second. */
static uint64_t sample_holders(Waiters *waiters, uint64_t now) {
    if (waiters->round_due && now < waiters->round_due) {
        return waiters->round_due;
    }
    bool has_waiters = waiters->round_due && holder_samples_take(waiters);
    if (has_waiters || (now > waiters->last_wait + SECOND && waits_take_news())) {
        waiters->last_wait = now;
    } else if (now > waiters->last_wait + SECOND) {
        waiters->round_due = 0;
        return UINT64_MAX;
    }
    uint64_t start = MAX(waiters->round_end, now);
    waiters->round_end = start + waiters->interval;
    return waiters->round_due = start + random_below(++waiters->draws, waiters->interval);
}

uint64_t waiters_tend(Waiters *waiters) {
    if (!waiters->scratch) {
        return UINT64_MAX;
    }
    uint64_t now = clock_now(), origin = waiters->observations->context->origin;
    uint64_t round_due = waits_lock_since ? sample_holders(waiters, now) : UINT64_MAX;
    if (atomic_exchange(&waiters->observations->context->buffers->has_adopted, false) ||
        now >= waiters->cut_due) {
        waiters->cut_due = now + cut(waiters, now, CUT_LAG);
    }
    return MIN(round_due, waiters->cut_due) - origin;
}

void waiters_settle(Waiters *waiters) {
    if (waiters->scratch) {
        cut(waiters, clock_now(), 0);
    }
}
