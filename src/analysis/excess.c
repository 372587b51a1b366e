#include "analysis/excess.h"

#include <math.h>

#include "base/min_max.h"

typedef struct {
    const Profile *profile;
    Comparison result;
    Table positions; /* of causes, plus one */
    Table usual;     /* from a method to how often typical requests were seen within it */
    bool is_slow;
    double scale;     /* one over the number of requests */
    double explained; /* of this request's time */
} Tallying;

static void charge(Tallying *tallying, Activity activity, uint32_t stack, double time) {
    const Profile *profile = tallying->profile;
    Buffer *causes = &tallying->result.causes;
    if (time <= 0 || causes->failed) {
        return;
    }
    uint32_t place = stack ? profile_site(profile, profile_place_of(profile, stack))->name : 0;
    uint64_t key = (uint64_t)place << 8 | activity, position = table_get(&tallying->positions, key);
    if (!position) {
        buffer_append(causes, &(Cause){activity, place, .stack = stack}, sizeof(Cause));
        position = BUFFER_COUNT(causes, Cause);
        causes->failed = causes->failed || !table_put(&tallying->positions, key, position);
    }
    if (!causes->failed) {
        Cause *cause = BUFFER_ITEMS(causes, Cause) + position - 1;
        *(tallying->is_slow ? &cause->slow : &cause->typical) += time * tallying->scale;
        cause->stack = tallying->is_slow && time > cause->heaviest ? stack : cause->stack;
        cause->heaviest = tallying->is_slow ? MAX(cause->heaviest, time) : cause->heaviest;
        tallying->explained += time;
    }
}

/* Returns the next method inwards that is the application's and has another name, or 0. */
static uint32_t step_inwards(const Profile *profile, Numbers *stack, uint32_t from) {
    while (stack->count) {
        const Site *site = profile_site(profile, stack->items[--stack->count]);
        if (site->name != from && site_is_the_applications(profile, site)) {
            return site->name;
        }
    }
    return 0;
}

static void see(Tallying *tallying, uint32_t number, double count) {
    Numbers stack = numbers_in(&tallying->profile->stacks, number);
    uint64_t times = (uint64_t)MIN(count, UINT32_MAX);
    tallying->result.samples += tallying->is_slow ? times : 0;
    for (uint32_t name = 0;
         times && !tallying->is_slow && (name = step_inwards(tallying->profile, &stack, name));) {
        tallying->result.causes.failed |=
            !table_put(&tallying->usual, name, table_get(&tallying->usual, name) + times);
    }
}

/* The outermost call that typical requests seldom make, though they are often in its caller. */
static uint32_t find_call(const Tallying *tallying, const Cause *cause) {
    Numbers stack = cause->stack ? numbers_in(&tallying->profile->stacks, cause->stack) : (Numbers){0};
    for (uint32_t caller = 0, name; (name = step_inwards(tallying->profile, &stack, caller)); caller = name) {
        if (caller && table_get(&tallying->usual, name) < table_get(&tallying->usual, caller) / 10) {
            return name;
        }
    }
    return cause->place;
}

static Span common_to(Span a, Span b) {
    return (Span){MAX(a.start, b.start), MIN(a.end, b.end)};
}

static double samples_within(const Moment *moment, Span span) {
    Span common = common_to(moment->span, span);
    double step = (double)(moment->span.end - moment->span.start) / (double)MAX(moment->count - 1, 1);
    if (common.start > common.end || step == 0) {
        return common.start > common.end ? 0 : (double)moment->count;
    }
    return floor((double)(common.end - moment->span.start) / step + 1e-9) -
           ceil((double)(common.start - moment->span.start) / step) + 1;
}

static Moments moments_in(const Tallying *tallying, int source, uint64_t thread, Span span) {
    return requests_moments_from(&tallying->profile->requests,
                                 (Moment){thread, {0, span.start}, .source = source});
}

static const Moment *next_before(Moments *moments, uint64_t end) {
    return moments->next != moments->end && moments->next->span.start <= end ? moments->next++ : NULL;
}

static void charge_samples(Tallying *tallying, uint64_t thread, Span span, Activity activity) {
    Moments samples =
        moments_in(tallying, tallying->profile->requests.has_wall ? SOURCE_WALL : SOURCE_CPU, thread, span);
    for (const Moment *moment; span.start <= span.end && (moment = next_before(&samples, span.end));) {
        double count = moment->activity == activity ? samples_within(moment, span) : 0;
        see(tallying, moment->stack, count);
        charge(tallying, activity, moment->stack, count * (double)moment->each);
    }
}

/* Samples count only between the waits that are known, or those would count twice. */
static void charge_waiting(Tallying *tallying, uint64_t thread, Span span) {
    Moments waits = moments_in(tallying, SOURCE_WAITS, thread, span);
    for (const Moment *wait; span.start < span.end && (wait = next_before(&waits, span.end));) {
        Span common = common_to(wait->span, span);
        if (common.start < common.end) {
            charge_samples(tallying, thread, (Span){span.start + 1, common.start}, ACTIVITY_WAITING);
            charge(tallying, wait->activity, wait->stack, (double)(common.end - common.start));
            see(tallying, wait->stack, 1);
            span.start = common.end;
        }
    }
    charge_samples(tallying, thread, (Span){span.start + 1, span.end}, ACTIVITY_WAITING);
}

/* It waits for the request only while none of the parts that began later is going on. */
static void charge_waits_of_part(Tallying *tallying, Part part, Parts later) {
    for (; later.next != later.end && MAX(later.next->span.start, part.span.start) < part.span.end;
         later.next++) {
        charge_waiting(tallying, part.thread, (Span){part.span.start, later.next->span.start});
        part.span.start = MAX(part.span.start, later.next->span.end);
    }
    charge_waiting(tallying, part.thread, part.span);
}

static void charge_request(Tallying *tallying, const Request *request) {
    Span whole = {request->first.span.start, request->end};
    Parts visits = requests_visits_of(&tallying->profile->requests, request);
    uint64_t reached = MIN(request->first.span.end, whole.end), queued = 0;
    tallying->explained = 0;
    charge_samples(tallying, request->first.thread, request->first.span, ACTIVITY_RUNNING);
    charge_waits_of_part(tallying, request->first, visits);
    while (visits.next != visits.end) {
        Part visit = *visits.next++;
        visit.span = common_to(visit.span, whole);
        if (visit.span.start < visit.span.end) {
            queued += MAX(visit.span.start, reached) - reached;
            reached = MAX(reached, visit.span.end);
            charge_waits_of_part(tallying, visit, visits);
            if (visit.thread == request->first.thread) { /* a task can run on the thread that handed it over */
                visit.span.start = MAX(visit.span.start, request->first.span.end);
            }
            charge_samples(tallying, visit.thread, visit.span, ACTIVITY_RUNNING);
        }
    }
    charge(tallying, ACTIVITY_QUEUED, 0, (double)(queued + whole.end - reached));
}

/* Returns their mean length. Samples are too few in any one request, so what they miss is taken from the sum.
 */
static double charge_all(Tallying *tallying, const Request *requests, size_t count) {
    double length = 0, explained = 0;
    tallying->scale = 1 / (double)MAX(count, 1);
    for (size_t i = 0; i < count; i++) {
        charge_request(tallying, &requests[i]);
        length += (double)request_length(&requests[i]);
        explained += tallying->explained;
    }
    charge(tallying, ACTIVITY_UNSEEN, 0, length - explained);
    return length * tallying->scale;
}

static int by_excess(const void *left, const void *right, void *unused) {
    (void)unused;
    const Cause *a = left, *b = right;
    return (a->slow - a->typical < b->slow - b->typical) - (a->slow - a->typical > b->slow - b->typical);
}

Comparison excess_compare(const Profile *profile, const Request *slow, size_t slow_count,
                          const Request *typical, size_t typical_count) {
    Tallying tallying = {profile, .is_slow = true};
    Comparison *result = &tallying.result;
    result->slow = charge_all(&tallying, slow, slow_count);
    tallying.is_slow = false;
    result->typical = charge_all(&tallying, typical, typical_count);
    buffer_sort(&result->causes, sizeof(Cause), by_excess, NULL);
    for (size_t i = 0; i < BUFFER_COUNT(&result->causes, Cause); i++) {
        Cause *cause = BUFFER_ITEMS(&result->causes, Cause) + i;
        cause->call = find_call(&tallying, cause);
        result->excess += MAX(cause->slow - cause->typical, 0);
    }
    table_free(&tallying.positions);
    table_free(&tallying.usual);
    return *result;
}
