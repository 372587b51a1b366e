#include "agent/sources/waits/wait_recorder.h"

#include "agent/hotspot/method.h"
#include "agent/hotspot/monitors.h"
#include "agent/hotspot/threads.h"
#include "agent/walk/walk.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* A routine pass has its cutoff this far in the past, so that shorter waits are not split. */
#define CUTOFF_LAG (2 * SECOND)

/* Passes are spaced so that about a hundred waits are written in a second. The pause is bounded, as what is not
 * recorded is lost if the process is killed. */
#define PAUSE_PER_WAIT (10 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)

/* A preexisting wait can end unreported, and then counts only up to the last pass. So passes are frequent just
 * after one was found. */
#define SHORTEST_PAUSE (20 * MILLISECOND)
enum { AGE_TO_PAUSE_RATIO = 4 };

bool wait_recorder_init(WaitRecorder *recorder, uint32_t stack_depth) {
    recorder->stack_depth = stack_depth;
    recorder->random_state = clock_now();
    if (!recorder->scratch) {
        recorder->scratch = memory_allocate(event_size(stack_depth, LONGEST_EVENT_TEXT));
    }
    return recorder->scratch != NULL;
}

void wait_recorder_free(WaitRecorder *recorder) {
    memory_free(recorder->scratch, event_size(recorder->stack_depth, LONGEST_EVENT_TEXT));
}

static bool is_waiting(const WaitCopy *copy, Address thread, Address java_thread) {
    if (!java_thread) {
        return heap_field(heap_field(thread, heap_fields.continuation), heap_fields.tail) != 0;
    }
    if (copy->wait.kind == WAIT_IDLE) {
        return monitors_unmount() && monitor_is_blocking(java_thread); /* pinned, in Object.wait */
    }
    return copy->wait.kind == WAIT_MONITOR
               ? copy->wait.monitor && monitor_pending(java_thread) == copy->wait.monitor
               : !copy->wait.is_unmounted && heap_field(thread, heap_fields.blocker) == waits_lock_object(copy);
}

static void name_lock(Event *wait, Address lock) {
    Buffer name = {0};
    class_read_name(heap_class(lock), &name);
    Text text = name.size ? buffer_text(&name) : text_of("[unknown]");
    wait->text_size = (uint32_t)MIN(text.size, LONGEST_EVENT_TEXT);
    memcpy(wait->frames + wait->frame_count, text.data, wait->text_size);
    buffer_free(&name);
}

bool wait_recorder_read(WaitRecorder *recorder, const WaitCopy *copy) {
    Event *wait = recorder->scratch;
    Stack stack = {wait->frames, .limit = recorder->stack_depth};
    guard_begin();
    Address thread = waits_thread_object(copy->entry), java_thread = mounted_java_thread(thread);
    bool waits = thread && is_waiting(copy, thread, java_thread);
    if (waits) {
        Address lock = waits_lock_object(copy);
        WaitDetails details = {.address = copy->wait.monitor ? copy->wait.monitor : lock,
                               .holder_tid = copy->wait.holder_tid,
                               .holder_java_id = copy->wait.holder_java_id,
                               .is_open = true};
        *wait = (Event){.tid = thread_tid(java_thread)};
        EVENT_SET_PAYLOAD(wait, details);
        if (java_thread) {
            mounted_read(java_thread, &wait->mounted);
            walk_java_frames_of(java_thread, &stack);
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

static void record_part(WaitRecorder *recorder, const WaitCopy *copy, uint64_t until) {
    Event *part = recorder->scratch;
    WaitDetails details = EVENT_PAYLOAD(WaitDetails, part);
    uint64_t lock_since = waits_since.lock, wall_since = waits_since.wall;
    part->time = until;
    if (copy->wait.kind != WAIT_IDLE && lock_since && lock_since < until) {
        part->kind = KIND_LOCK;
        part->type = copy->wait.kind == WAIT_MONITOR ? WAIT_EVENT_MONITOR : WAIT_EVENT_PARK;
        details.length = until - MAX(copy->recorded, lock_since);
        part->weight = details.length * copy->stands_for;
        EVENT_SET_PAYLOAD(part, details);
        emit_new_event(recorder->context, part);
    }
    uint64_t interval = recorder->context->kinds->interval[KIND_WALL];
    if (copy->wait.is_unmounted && interval && wall_since && wall_since < until) {
        part->kind = KIND_WALL;
        part->type = WAIT_EVENT_UNMOUNTED;
        details.length = until - MAX(copy->recorded, wall_since);
        part->weight = random_round(++recorder->random_state, details.length * copy->stands_for, interval);
        EVENT_SET_PAYLOAD(part, details);
        if (part->weight) {
            emit_new_event(recorder->context, part);
        }
    }
}

/* Preexisting waits are recorded up to the present, with no lag. If they stand for waits that are not in the
 * table, the cutoff must be the present too, as those waits' threads record from the cutoff on. */
static bool has_weighted_preexisting(void) {
    FOR_EACH_WAIT(copy, 0, WAIT_ENTRIES) {
        if (copy.wait.is_preexisting && copy.stands_for > 1) {
            return true;
        }
    }
    return false;
}

/* Returns the pause before the next pass. */
static uint64_t make_pass(WaitRecorder *recorder, uint64_t now, uint64_t usual_lag) {
    uint64_t parts = 0, found_at = 0, lag = has_weighted_preexisting() ? 0 : usual_lag;
    waits_begin_pass(now - lag);
    for (WaitSection section = 0; section < SECTION_COUNT; section++) {
        FOR_EACH_WAIT(copy, waits_first_entry(section), waits_first_entry(section + 1)) {
            uint64_t until = copy.wait.is_preexisting ? now : now - lag;
            found_at = MAX(found_at, copy.wait.is_preexisting ? copy.wait.start : 0);
            if (copy.recorded >= until) {
                continue;
            }
            if (!wait_recorder_read(recorder, &copy)) {
                if (copy.wait.is_preexisting) {
                    waits_drop(&copy);
                }
            } else if (waits_advance(&copy, until)) {
                record_part(recorder, &copy, until);
                parts++;
            }
        }
        waits_end_pass(section);
    }
    if (recorder->after_pass) {
        recorder->after_pass(recorder);
    }
    uint64_t pause = MIN(MAX(parts * PAUSE_PER_WAIT, SECOND), LONGEST_PAUSE);
    return found_at ? MIN(pause, MAX((now - MIN(found_at, now)) / AGE_TO_PAUSE_RATIO, SHORTEST_PAUSE)) : pause;
}

uint64_t wait_recorder_poll(WaitRecorder *recorder, bool is_forced) {
    uint64_t now = clock_now();
    if (is_forced || now >= recorder->pass_due) {
        recorder->pass_due = now + make_pass(recorder, now, CUTOFF_LAG);
    }
    return recorder->pass_due;
}

void wait_recorder_record_all(WaitRecorder *recorder) {
    make_pass(recorder, clock_now(), 0);
}
