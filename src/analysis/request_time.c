#include "analysis/request_time.h"

#include <math.h>

#include "base/min_max.h"
#include "profile/idleness.h"
#include "profile/ownership.h"

/* How long threads can take to get going after a pause, or else a tenth of its length. */
#define WAKING_TIME (2 * MILLISECOND)

enum { MOST_OPEN_CALLS = 8, MOST_THREADS_AT_ONCE = 16 };

typedef struct {
    RequestTimer *timer;
    const Request *request;
    TimeRange within;
    bool has_cpu; /* CPU time was being sampled during it */

    /* The stacks of the latest calls that no thread waits for, of those that were begun together. */
    uint32_t calls[MOST_OPEN_CALLS];
    size_t call_count;
    bool were_calls_awaited;

    /* Of the thread that is being charged. */
    double weight;   /* the share of the time in which the earlier threads only waited for it */
    double own_time; /* that it did not spend waiting for later ones */
    bool has_later_threads;
} Timing;

static TimeRange overlap_of(TimeRange a, TimeRange b) {
    return (TimeRange){MAX(a.start, b.start), MIN(a.end, b.end)};
}

static double length_of(TimeRange range) {
    return range.start < range.end ? (double)(range.end - range.start) : 0;
}

/* So that a result which rests on exact times is not doubted for its few samples. */
static double as_samples(double exact_time) {
    return 1 + exact_time / USUAL_CPU_INTERVAL;
}

static StackMeaning meaning_of(const Timing *timing, uint32_t stack) {
    return activity_of_stack(timing->timer->profile, stack, &timing->timer->meanings);
}

static void charge(Timing *timing, Charge what) {
    timing->own_time += what.time;
    what.time *= timing->weight;
    if (what.time != 0) {
        timing->timer->take(timing->timer->state, &what);
    }
}

/* Those after the range's start, and up to its end. */
static double samples_within(const TimedSample *timed, TimeRange range) {
    TimeRange common = overlap_of(timed->range, (TimeRange){range.start + 1, range.end});
    double step = (double)(timed->range.end - timed->range.start) / (double)MAX(timed->count - 1, 1);
    if (common.start > common.end || step == 0) {
        return common.start > common.end ? 0 : (double)timed->count;
    }
    return floor((double)(common.end - timed->range.start) / step + 1e-9) -
           ceil((double)(common.start - timed->range.start) / step) + 1;
}

#define FOR_EACH_TIMED(sample, timing, which, thread, during)                                                  \
    for (TimedSampleRange rest =                                                                               \
             timed_samples_from(&(timing)->timer->profile->requests,                                           \
                                (TimedSample){thread, {0, (during).start}, .source = (which)});                \
         rest.next != rest.end && rest.next->range.start <= (during).end; rest.next++)                         \
        for (const TimedSample *(sample) = rest.next; sample; (sample) = NULL)

static void charge_wait(Timing *timing, const TimedSample *wait, double time, double samples, TimeRange range) {
    StackMeaning meaning = meaning_of(timing, wait->stack);
    if (wait->state == TIMED_AT_SOCKET || wait->state == TIMED_AT_FILE) {
        meaning.if_waiting = wait->state == TIMED_AT_SOCKET ? ACTIVITY_SOCKET : ACTIVITY_FILE;
        meaning.is_own_wait = true;
    }
    bool is_misplaced = idleness_known(timing->timer->profile, wait->stack) == IDLE_POOL; /* by its batch */
    if (is_misplaced || (timing->has_later_threads && !meaning.is_own_wait && wait->state != TIMED_AT_LOCK)) {
        return;
    }
    Activity activity = meaning.if_waiting;
    if (wait->state == TIMED_AT_LOCK && activity != ACTIVITY_PROBE) {
        activity = ACTIVITY_LOCK;
    } else if (meaning.awaits_publisher && timing->call_count) {
        activity = meaning_of(timing, timing->calls[timing->call_count - 1]).if_waiting;
        timing->were_calls_awaited = true;
    }
    charge(timing, (Charge){activity, wait->stack, 0, time, samples, overlap_of(wait->range, range)});
}

static Activity activity_on_cpu(const Timing *timing, uint32_t stack) {
    return meaning_of(timing, stack).if_waiting == ACTIVITY_PROBE ? ACTIVITY_PROBE : ACTIVITY_RUNNING;
}

static void charge_samples(Timing *timing, uint64_t thread, TimeRange range) {
    bool has_wall = timing->timer->profile->requests.has_wall;
    FOR_EACH_TIMED(sample, timing, SOURCE_WALL, thread, range) {
        double count = samples_within(sample, range), time = count * (double)sample->each;
        if (sample->state != TIMED_RUNNABLE) {
            charge_wait(timing, sample, time, count, range);
        } else {
            Activity activity = timing->has_cpu ? ACTIVITY_CORE : activity_on_cpu(timing, sample->stack);
            charge(timing, (Charge){activity, sample->stack, 0, time, count, range});
        }
    }
    FOR_EACH_TIMED(sample, timing, SOURCE_CPU, thread, range) {
        double count = samples_within(sample, range), time = count * (double)sample->each;
        charge(timing, (Charge){activity_on_cpu(timing, sample->stack), sample->stack, 0, time, count, range});
        charge(timing, (Charge){ACTIVITY_CORE, sample->stack, 0, has_wall ? -time : 0, 0, range});
    }
}

/* Samples within a recorded wait would count it twice. */
static void charge_unpaused(Timing *timing, uint64_t thread, TimeRange range) {
    TimeRange whole = range;
    FOR_EACH_TIMED(wait, timing, SOURCE_WAITS, thread, whole) {
        TimeRange common = overlap_of(wait->range, range);
        if (common.start < common.end) {
            charge_samples(timing, thread, (TimeRange){range.start, common.start});
            charge_wait(timing, wait, length_of(common), as_samples(length_of(common)), common);
            range.start = common.end;
        }
    }
    if (range.start < range.end) {
        charge_samples(timing, thread, range);
    }
}

static uint64_t end_of_waking(const JvmPause *pause) {
    return pause->range.end + MAX(WAKING_TIME, (pause->range.end - pause->range.start) / 10);
}

static bool is_paused_at(const Timing *timing, uint64_t time) {
    PauseRange pauses =
        pauses_within(&timing->timer->profile->pauses, timing->request->process, (TimeRange){time, time});
    return pauses.next != pauses.end;
}

/* A pause costs a thread nothing if it would have waited until later anyway. */
static bool waits_through(const Timing *timing, uint64_t thread, const JvmPause *pause) {
    TimeRange after = {end_of_waking(pause), pause->range.end};
    for (TimedSource source = SOURCE_WALL; source <= SOURCE_WAITS; source++) {
        FOR_EACH_TIMED(wait, timing, source, thread, after) {
            if (wait->state != TIMED_RUNNABLE &&
                (!is_paused_at(timing, wait->range.start) || !is_paused_at(timing, wait->range.end))) {
                return true;
            }
        }
    }
    return false;
}

/* A thread that comes late, or is in native code, runs on into a pause. */
static uint64_t time_of_stopping(const Timing *timing, uint64_t thread, const JvmPause *pause) {
    double ran = 0;
    uint64_t last = 0;
    FOR_EACH_TIMED(sample, timing, SOURCE_CPU, thread, pause->range) {
        ran += samples_within(sample, pause->range) * (double)sample->each;
        last = sample->range.end <= pause->reached ? sample->range.end + sample->each : last;
    }
    return MAX(pause->range.start + (uint64_t)MIN(ran, length_of(pause->range)), MIN(last, pause->reached));
}

/* The wait for a late thread is a cause of its own, unless it is a small part of the pause. */
static void charge_pause(Timing *timing, const JvmPause *pause, TimeRange range) {
    uint64_t reaching = pause->reached - pause->range.start;
    bool was_late = reaching > MILLISECOND && reaching > (pause->range.end - pause->range.start) / 10;
    TimeRange before = overlap_of(range, (TimeRange){0, was_late ? pause->reached : 0});
    double late = length_of(before), rest = length_of(range) - late;
    charge(timing, (Charge){ACTIVITY_PAUSED, pause->late_stack, LATE_THREAD, late, as_samples(late), before});
    charge(timing,
           (Charge){ACTIVITY_PAUSED, pause->caller_stack, pause->reason, rest, as_samples(rest), range});
}

static void charge_thread(Timing *timing, uint64_t thread, TimeRange range) {
    PauseRange pauses = pauses_within(&timing->timer->profile->pauses, timing->request->process, range);
    for (; pauses.next != pauses.end; pauses.next++) {
        TimeRange paused = overlap_of(
            range, (TimeRange){time_of_stopping(timing, thread, pauses.next), pauses.next->range.end});
        if (paused.start < paused.end && !waits_through(timing, thread, pauses.next)) {
            charge_unpaused(timing, thread, (TimeRange){range.start, paused.start});
            charge_pause(timing, pauses.next, paused);
            range.start = paused.end;
        }
    }
    charge_unpaused(timing, thread, range);
}

static bool has_own_frame(const Profile *profile, uint32_t number) {
    Numbers stack = numbers_in(&profile->stacks, number);
    bool found = false;
    for (size_t i = 0; !found && i < stack.count; i++) {
        found = site_is_mine(profile, profile_site(profile, stack.items[i]));
    }
    return found;
}

/* One client can be built on another, which then begins the same call again, with none of the application's
 * frames. */
static void note_calls(Timing *timing, uint64_t thread, TimeRange range) {
    FOR_EACH_TIMED(call, timing, SOURCE_CALLS, thread, range) {
        if (!meaning_of(timing, call->stack).sets_timeout &&
            (!timing->call_count || has_own_frame(timing->timer->profile, call->stack))) {
            timing->call_count = timing->were_calls_awaited ? 0 : MIN(timing->call_count, MOST_OPEN_CALLS - 1);
            timing->calls[timing->call_count++] = call->stack;
            timing->were_calls_awaited = false;
        }
    }
}

/* A wait that ends as a task begins was in an executor's queue, or on a timer. Any other can be for a socket.
 * Which of several calls it was for is unknown, so they share it. */
static void charge_no_thread(Timing *timing, TimeRange range, TimeRange gap, bool ends_with_task) {
    double time = length_of(range);
    PauseRange pauses = pauses_within(&timing->timer->profile->pauses, timing->request->process, range);
    for (; pauses.next != pauses.end; pauses.next++) {
        if (gap.end <= end_of_waking(pauses.next)) {
            charge_pause(timing, pauses.next, overlap_of(range, pauses.next->range));
            time -= length_of(overlap_of(range, pauses.next->range));
        }
    }
    uint32_t awaited[MOST_OPEN_CALLS];
    size_t count = 0;
    for (size_t i = 0; i < timing->call_count; i++) {
        if ((meaning_of(timing, timing->calls[i]).if_waiting == ACTIVITY_SOCKET) != ends_with_task) {
            awaited[count++] = timing->calls[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        charge(timing, (Charge){meaning_of(timing, awaited[i]).if_waiting, awaited[i], 0, time / (double)count,
                                as_samples(time), range});
    }
    charge(timing, (Charge){ACTIVITY_QUEUED, 0, 0, count ? 0 : time, 0, range});
    timing->were_calls_awaited = true;
}

/* `threads` are those that the request is on for the whole range, the earliest first. */
static void charge_threads(Timing *timing, const uint64_t *threads, size_t count, TimeRange range) {
    TimeRange wanted = overlap_of(range, timing->within);
    for (size_t i = 0; i < count; i++) {
        note_calls(timing, threads[i], range);
    }
    for (size_t i = 0; i < count && timing->weight > 0 && wanted.start < wanted.end; i++) {
        timing->own_time = 0;
        timing->has_later_threads = i + 1 < count;
        charge_thread(timing, threads[i], wanted);
        timing->weight *= 1 - MIN(MAX(timing->own_time / length_of(wanted), 0), 1);
    }
}

/* Fills the timer's buffer with the parts that have begun by `time` and not ended, and moves `visits` past
 * them. */
static void update_parts(Buffer *parts, RequestPartRange *visits, uint64_t time) {
    for (; visits->next != visits->end && visits->next->range.start <= time; visits->next++) {
        buffer_append(parts, visits->next, sizeof *visits->next);
    }
    RequestPart *items = BUFFER_ITEMS(parts, RequestPart);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(parts, RequestPart); i++) {
        items[kept] = items[i];
        kept += items[i].range.end > time;
    }
    parts->size = kept * sizeof *items;
}

void request_time_charge(RequestTimer *timer, const Request *request, TimeRange within) {
    const Requests *requests = &timer->profile->requests;
    Timing timing = {timer, request, within, .has_cpu = requests_had_cpu_samples(requests, request)};
    RequestPartRange visits = requests_visits_of(requests, request);
    timer->parts.size = 0;
    buffer_append(&timer->parts, &request->first, sizeof request->first);
    for (TimeRange range = {request->first.range.start, 0}; range.start < request->end;
         range.start = range.end) {
        update_parts(&timer->parts, &visits, range.start);
        bool has_next = visits.next != visits.end && visits.next->range.start < request->end;
        range.end = has_next ? visits.next->range.start : request->end;
        uint64_t threads[MOST_THREADS_AT_ONCE];
        size_t count = 0;
        for (size_t i = 0; i < BUFFER_COUNT(&timer->parts, RequestPart) && count < MOST_THREADS_AT_ONCE; i++) {
            const RequestPart *part = BUFFER_ITEMS(&timer->parts, RequestPart) + i;
            size_t known = 0;
            while (known < count && threads[known] != part->thread) {
                known++;
            }
            threads[known] = part->thread;
            count += known == count;
            range.end = MIN(range.end, part->range.end);
        }
        timing.weight = 1;
        if (count) {
            charge_threads(&timing, threads, count, range);
        } else if (length_of(overlap_of(range, within)) > 0) {
            charge_no_thread(&timing, overlap_of(range, within), range, has_next && visits.next->is_task);
        }
    }
}

bool request_timer_free(RequestTimer *timer) {
    bool failed = timer->parts.failed;
    buffer_free(&timer->meanings);
    buffer_free(&timer->parts);
    return !failed;
}
