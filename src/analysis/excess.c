#include "analysis/excess.h"

#include <math.h>

#include "base/min_max.h"

enum { MOST_CAUSES = 6 };

typedef struct {
    const Profile *profile;
    RequestComparison result;
    Table positions;     /* of causes, plus one */
    Table typical_calls; /* from a method to how often typical requests were seen within it */
    bool is_slow;
    double scale;     /* one over the number of requests */
    double explained; /* of this request's time */
} CauseSums;

static void charge(CauseSums *sums, Activity activity, uint32_t stack, double time) {
    const Profile *profile = sums->profile;
    Buffer *causes = &sums->result.causes;
    if (time <= 0 || causes->failed) {
        return;
    }
    uint32_t app_method = stack ? profile_app_method(profile, stack) : 0;
    uint64_t key = (uint64_t)app_method << 8 | activity, position = table_get(&sums->positions, key);
    if (!position) {
        buffer_append(causes, &(Cause){activity, app_method, .stack = stack}, sizeof(Cause));
        position = BUFFER_COUNT(causes, Cause);
        causes->failed = causes->failed || !table_put(&sums->positions, key, position);
    }
    if (!causes->failed) {
        Cause *cause = BUFFER_ITEMS(causes, Cause) + position - 1;
        *(sums->is_slow ? &cause->slow : &cause->typical) += time * sums->scale;
        cause->stack = sums->is_slow && time > cause->heaviest ? stack : cause->stack;
        cause->heaviest = sums->is_slow ? MAX(cause->heaviest, time) : cause->heaviest;
        sums->explained += time;
    }
}

/* Returns the next method inwards that is the application's and has another name, or 0. */
static uint32_t next_app_method(const Profile *profile, Numbers *stack, uint32_t from) {
    while (stack->count) {
        const Site *site = profile_site(profile, stack->items[--stack->count]);
        if (site->name != from && site_is_application_code(profile, site)) {
            return site->name;
        }
    }
    return 0;
}

static void count_sightings(CauseSums *sums, uint32_t number, double count) {
    Numbers stack = numbers_in(&sums->profile->stacks, number);
    uint64_t times = (uint64_t)MIN(count, UINT32_MAX);
    sums->result.samples += sums->is_slow ? times : 0;
    for (uint32_t name = 0; times && !sums->is_slow && (name = next_app_method(sums->profile, &stack, name));) {
        sums->result.causes.failed |=
            !table_put(&sums->typical_calls, name, table_get(&sums->typical_calls, name) + times);
    }
}

/* The outermost call that typical requests seldom make, though they are often in its caller. */
static uint32_t find_call(const CauseSums *sums, const Cause *cause) {
    Numbers stack = cause->stack ? numbers_in(&sums->profile->stacks, cause->stack) : (Numbers){0};
    for (uint32_t caller = 0, name; (name = next_app_method(sums->profile, &stack, caller)); caller = name) {
        if (caller && table_get(&sums->typical_calls, name) < table_get(&sums->typical_calls, caller) / 10) {
            return name;
        }
    }
    return cause->app_method;
}

static TimeRange overlap_of(TimeRange a, TimeRange b) {
    return (TimeRange){MAX(a.start, b.start), MIN(a.end, b.end)};
}

static double samples_within(const TimedSample *timed, TimeRange range) {
    TimeRange common = overlap_of(timed->range, range);
    double step = (double)(timed->range.end - timed->range.start) / (double)MAX(timed->count - 1, 1);
    if (common.start > common.end || step == 0) {
        return common.start > common.end ? 0 : (double)timed->count;
    }
    return floor((double)(common.end - timed->range.start) / step + 1e-9) -
           ceil((double)(common.start - timed->range.start) / step) + 1;
}

static TimedSampleRange timed_samples_in(const CauseSums *sums, int source, uint64_t thread, TimeRange range) {
    return timed_samples_from(&sums->profile->requests,
                              (TimedSample){thread, {0, range.start}, .source = source});
}

static const TimedSample *next_before(TimedSampleRange *timed_samples, uint64_t end) {
    return timed_samples->next != timed_samples->end && timed_samples->next->range.start <= end
               ? timed_samples->next++
               : NULL;
}

static void charge_samples(CauseSums *sums, uint64_t thread, TimeRange range, Activity activity) {
    TimedSampleRange samples =
        timed_samples_in(sums, sums->profile->requests.has_wall ? SOURCE_WALL : SOURCE_CPU, thread, range);
    for (const TimedSample *timed; range.start <= range.end && (timed = next_before(&samples, range.end));) {
        double count = timed->activity == activity ? samples_within(timed, range) : 0;
        count_sightings(sums, timed->stack, count);
        charge(sums, activity, timed->stack, count * (double)timed->each);
    }
}

/* Charges the recorded waits, and the sleeping samples between them. Samples within a wait would count it
 * twice. */
static void charge_waiting(CauseSums *sums, uint64_t thread, TimeRange range) {
    TimedSampleRange waits = timed_samples_in(sums, SOURCE_WAITS, thread, range);
    for (const TimedSample *wait; range.start < range.end && (wait = next_before(&waits, range.end));) {
        TimeRange common = overlap_of(wait->range, range);
        if (common.start < common.end) {
            charge_samples(sums, thread, (TimeRange){range.start + 1, common.start}, ACTIVITY_WAITING);
            charge(sums, wait->activity, wait->stack, (double)(common.end - common.start));
            count_sightings(sums, wait->stack, 1);
            range.start = common.end;
        }
    }
    charge_samples(sums, thread, (TimeRange){range.start + 1, range.end}, ACTIVITY_WAITING);
}

/* A part's waiting is charged only while none of the parts that began later is going on. */
static void charge_waits_of_part(CauseSums *sums, RequestPart part, RequestPartRange later) {
    for (; later.next != later.end && MAX(later.next->range.start, part.range.start) < part.range.end;
         later.next++) {
        charge_waiting(sums, part.thread, (TimeRange){part.range.start, later.next->range.start});
        part.range.start = MAX(part.range.start, later.next->range.end);
    }
    charge_waiting(sums, part.thread, part.range);
}

static void charge_request(CauseSums *sums, const Request *request) {
    TimeRange whole = {request->first.range.start, request->end};
    RequestPartRange visits = requests_visits_of(&sums->profile->requests, request);
    uint64_t reached = MIN(request->first.range.end, whole.end), queued = 0;
    sums->explained = 0;
    charge_samples(sums, request->first.thread, request->first.range, ACTIVITY_RUNNING);
    charge_waits_of_part(sums, request->first, visits);
    while (visits.next != visits.end) {
        RequestPart visit = *visits.next++;
        visit.range = overlap_of(visit.range, whole);
        if (visit.range.start < visit.range.end) {
            queued += MAX(visit.range.start, reached) - reached;
            reached = MAX(reached, visit.range.end);
            charge_waits_of_part(sums, visit, visits);
            if (visit.thread == request->first.thread) { /* a task can run on the thread that handed it over */
                visit.range.start = MAX(visit.range.start, request->first.range.end);
            }
            charge_samples(sums, visit.thread, visit.range, ACTIVITY_RUNNING);
        }
    }
    charge(sums, ACTIVITY_QUEUED, 0, (double)(queued + whole.end - reached));
}

/* Returns their mean length. One request has too few samples, so the time that no sample explains is worked out
 * from the sum over all of them. */
static double charge_all(CauseSums *sums, const Request *requests, size_t count) {
    double length = 0, explained = 0;
    sums->scale = 1 / (double)MAX(count, 1);
    for (size_t i = 0; i < count; i++) {
        charge_request(sums, &requests[i]);
        length += (double)request_length(&requests[i]);
        explained += sums->explained;
    }
    charge(sums, ACTIVITY_UNSEEN, 0, length - explained);
    return length * sums->scale;
}

static int by_excess(const void *left, const void *right, void *unused) {
    (void)unused;
    const Cause *a = left, *b = right;
    return (a->slow - a->typical < b->slow - b->typical) - (a->slow - a->typical > b->slow - b->typical);
}

RequestComparison excess_compare(const Profile *profile, const Request *slow, size_t slow_count,
                                 const Request *typical, size_t typical_count) {
    CauseSums sums = {profile, .is_slow = true};
    RequestComparison *result = &sums.result;
    result->slow = charge_all(&sums, slow, slow_count);
    sums.is_slow = false;
    result->typical = charge_all(&sums, typical, typical_count);
    buffer_sort(&result->causes, sizeof(Cause), by_excess, NULL);
    for (size_t i = 0; i < BUFFER_COUNT(&result->causes, Cause); i++) {
        Cause *cause = BUFFER_ITEMS(&result->causes, Cause) + i;
        cause->call = find_call(&sums, cause);
        result->excess += MAX(cause->slow - cause->typical, 0);
    }
    table_free(&sums.positions);
    table_free(&sums.typical_calls);
    return *result;
}

size_t excess_count_causes(const RequestComparison *comparison) {
    const Cause *causes = BUFFER_ITEMS(&comparison->causes, Cause);
    size_t count = 0;
    while (count < MIN(BUFFER_COUNT(&comparison->causes, Cause), MOST_CAUSES) &&
           causes[count].slow - causes[count].typical > comparison->excess / 200) {
        count++;
    }
    return count;
}

CauseContext excess_cause_context(const Profile *profile, const Cause *cause) {
    Numbers stack = cause->stack ? numbers_in(&profile->stacks, cause->stack) : (Numbers){0};
    CauseContext found = {0};
    bool is_past_app_method = false, is_past_call = false;
    for (size_t i = 0; i < stack.count && found.caller_count < MOST_CALLERS; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        uint32_t last = found.caller_count ? found.callers[found.caller_count - 1] : cause->call;
        is_past_app_method |= site->name == cause->app_method;
        is_past_call |= site->name == cause->call;
        found.callee = is_past_app_method || site->type == FRAME_TYPE_LABEL ? found.callee : site->name;
        if (is_past_call && site->name != last && site_is_application_code(profile, site)) {
            found.callers[found.caller_count++] = site->name;
        }
    }
    found.callee = found.callee || cause->app_method == cause->call ? found.callee : cause->app_method;
    return found;
}
