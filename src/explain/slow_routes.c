#include "explain/slow_routes.h"

#include "analysis/requests.h"
#include "explain/frames.h"

enum { MOST_COMPARED = 2000, MOST_CAUSES = 2, ENOUGH_SAMPLES = 5, MANY_CALLS = 50 };

/* A request is slow if it takes this much longer than the median, and three times as long. */
#define CLEARLY_SLOWER (80 * MILLISECOND)
#define SLOWER (20 * MILLISECOND)
/* Medians. A route that is quicker than the second is reported only if it waits for something shared. */
#define WORTH_EXPLAINING (10 * MILLISECOND)
#define SLOW_MEDIAN (100 * MILLISECOND)

static RouteCause kind_of(Explainer *explainer, const Cause *cause) {
    Text reason = profile_string(explainer->profile, cause->reason == LATE_THREAD ? 0 : cause->reason);
    switch (cause->activity) {
    case ACTIVITY_PAUSED:
        return cause->reason == LATE_THREAD          ? ROUTE_LATE_SAFEPOINT
               : is_explicit_collection(reason)      ? ROUTE_EXPLICIT_GC
               : text_contains(reason, "collection") ? ROUTE_GC
                                                     : ROUTE_OTHER_SAFEPOINT;
    case ACTIVITY_CORE: return cause->is_throttled ? ROUTE_THROTTLED : ROUTE_CORES;
    case ACTIVITY_LOCK:
    case ACTIVITY_WAITING:
        return waits_for_pool(explainer, cause->heaviest.stack, NULL) ? ROUTE_POOL
               : cause->activity == ACTIVITY_LOCK                     ? ROUTE_LOCK
                                                                      : ROUTE_OWN;
    default: return ROUTE_OWN;
    }
}

static MethodSum culprit_of(Explainer *explainer, const Cause *cause) {
    uint32_t stack = cause->heaviest.stack;
    bool is_helper = cause->method != cause->blame.method;
    return (MethodSum){is_helper ? cause->method : method_behind_sleep(explainer, stack), .stack = stack,
                       .callee = blame_of(explainer, stack).callee};
}

static MethodSum find_holder(Explainer *explainer, const Cause *cause) {
    RequestComparison others = excess_find_meanwhile(explainer->profile, cause);
    const Cause *first = BUFFER_ITEMS(&others.causes, Cause);
    MethodSum holder = excess_count_causes(&others) ? culprit_of(explainer, first) : (MethodSum){0};
    explainer->result->failed |= others.causes.failed;
    buffer_free(&others.causes);
    return holder;
}

static double excess_of(const Cause *cause) {
    return cause->slow - cause->typical;
}

/* A request that computes for long also waits for a core for long. Then the computing is the cause of both. */
static void fold_cores_into_running(RequestComparison *comparison) {
    Cause *causes = BUFFER_ITEMS(&comparison->causes, Cause), *running = NULL, *core = NULL;
    for (size_t i = excess_count_causes(comparison); i-- > 0;) {
        running = causes[i].activity == ACTIVITY_RUNNING ? &causes[i] : running;
        core = causes[i].activity == ACTIVITY_CORE && !causes[i].is_throttled ? &causes[i] : core;
    }
    double computing = running && running->slow > 3 * running->typical ? excess_of(running) : 0;
    if (running && core &&
        (computing > excess_of(core) / 3 || computing > MAX(SLOWER, 3 * comparison->typical))) {
        running->slow += excess_of(core);
        core->activity = ACTIVITY_UNSEEN;
    }
}

static CallCount most_extra_calls(Explainer *explainer, RequestSlice slow, RequestSlice typical) {
    Buffer counts = {0};
    call_counts_compare(explainer->profile, slow, typical, &counts);
    CallCount first = counts.size ? *BUFFER_ITEMS(&counts, CallCount) : (CallCount){0};
    explainer->result->failed |= counts.failed;
    buffer_free(&counts);
    return first.slow >= MANY_CALLS ? first : (CallCount){0};
}

/* Waiting by design, as in a long poll, and jobs that are simply long, look the same as a slow route. */
static Severity grade_always_slow(const Explainer *explainer, const SlowRoute *route) {
    bool is_http = text_contains(profile_string(explainer->profile, route->name), " /");
    bool is_working = route->kind == ROUTE_OWN && route->activity != ACTIVITY_WAITING;
    if (route->kind == ROUTE_LOCK || route->kind == ROUTE_POOL || route->kind == ROUTE_THROTTLED) {
        bool is_large = route->cost >= SECOND && route->cost / route->count >= WORTH_EXPLAINING;
        return is_large ? SEVERITY_PROBLEM : SEVERITY_FINE;
    }
    if (route->count >= 3 && route->calls.slow && !route->calls.name) {
        return route->slow_mean >= SLOW_MEDIAN ? SEVERITY_PROBLEM : SEVERITY_HINT;
    }
    return route->count >= 3 && is_http && is_working && route->typical_mean >= SECOND ? SEVERITY_PROBLEM
           : route->typical_mean >= SLOW_MEDIAN                                        ? SEVERITY_HINT
                                                                                       : SEVERITY_FINE;
}

/* Adds the route once for each cause that explains a quarter of the time. */
static void add_causes(Explainer *explainer, SlowRoute route, RequestSlice slow, RequestSlice typical) {
    RequestComparison comparison = excess_compare(explainer->profile, slow, typical);
    CallCount calls = most_extra_calls(explainer, slow, typical);
    fold_cores_into_running(&comparison);
    route.slow_mean = whole_number(comparison.slow);
    route.excess = whole_number((comparison.slow - comparison.typical) * (double)route.slow_count);
    size_t added = 0;
    for (size_t i = 0; i < excess_count_causes(&comparison) && added < MOST_CAUSES; i++) {
        const Cause *cause = BUFFER_ITEMS(&comparison.causes, Cause) + i;
        double share = MIN(excess_of(cause) / comparison.excess, 1);
        if (share < 0.25 || cause->activity == ACTIVITY_UNSEEN || comparison.samples < ENOUGH_SAMPLES) {
            continue;
        }
        SlowRoute one = route;
        one.cost = whole_number(share * (double)route.excess);
        one.kind = kind_of(explainer, cause);
        one.activity = cause->activity;
        one.culprit = culprit_of(explainer, cause);
        one.calls = one.kind == ROUTE_OWN && !added ? calls : (CallCount){0};
        one.holder = find_holder(explainer, cause);
        one.severity = route.is_always_slow ? grade_always_slow(explainer, &one) : route.severity;
        buffer_append(&explainer->slow_routes, &one, one.severity == SEVERITY_FINE ? 0 : sizeof one);
        added++;
    }
    if (!added && (route.severity == SEVERITY_PROBLEM || route.typical_mean >= SLOW_MEDIAN)) {
        route.activity = ACTIVITY_UNSEEN;
        route.cost = route.excess;
        route.severity = route.is_always_slow ? SEVERITY_HINT : route.severity;
        buffer_append(&explainer->slow_routes, &route, sizeof route);
    }
    explainer->result->failed |= comparison.causes.failed;
    buffer_free(&comparison.causes);
}

/* Takes requests at even steps, so that a busy route costs no more to explain than a quiet one. */
static RequestSlice thin_out(const Request *first, size_t count, Buffer *chosen) {
    size_t taken = MIN(count, MOST_COMPARED);
    for (size_t i = 0; i < taken; i++) {
        buffer_append(chosen, first + (2 * i + 1) * count / (2 * taken), sizeof *first);
    }
    return (RequestSlice){BUFFER_ITEMS(chosen, Request), BUFFER_COUNT(chosen, Request)};
}

static void explain_route(Explainer *explainer, const RequestGroup *group, SlowRoute route) {
    const Request *slowest = group->requests + group->count - 1;
    size_t others = route.is_always_slow ? 0 : MIN(group->count - route.slow_count, group->count * 9 / 10);
    size_t first_slow = route.is_always_slow ? 0 : group->count - route.slow_count;
    Buffer slow = {0}, typical = {0};
    route.name = slowest->name;
    route.count = group->count;
    route.typical_mean = request_group_percentile(group, 50);
    route.slowest = (TimeRange){slowest->first.range.start, slowest->end};
    route.trace_id = slowest->trace_id;
    add_causes(explainer, route, thin_out(group->requests + first_slow, route.slow_count, &slow),
               thin_out(group->requests, others, &typical));
    explainer->result->failed |= slow.failed || typical.failed;
    buffer_free(&slow);
    buffer_free(&typical);
}

static size_t count_slower(const RequestGroup *group, uint64_t margin) {
    uint64_t median = request_group_percentile(group, 50), count = 0;
    while (count < group->count / 2 &&
           request_length(group->requests + group->count - 1 - count) > MAX(3 * median, median + margin)) {
        count++;
    }
    return count;
}

/* A problem comes back: a slow request begins after another has ended, and after the route's first quarter. */
static void grade_recurrence(const RequestGroup *group, SlowRoute *route) {
    uint64_t first_end = UINT64_MAX, last_start = 0;
    size_t earlier = 0;
    for (size_t i = group->count - route->slow_count; i < group->count; i++) {
        first_end = MIN(first_end, group->requests[i].end);
        last_start = MAX(last_start, group->requests[i].first.range.start);
    }
    for (size_t i = 0; i < group->count; i++) {
        earlier += group->requests[i].first.range.start < last_start;
    }
    route->is_warm_up = earlier < group->count / 4;
    route->severity = route->is_warm_up || last_start < first_end ? SEVERITY_HINT : route->severity;
}

/* Returns how many requests are slow. */
static size_t find_tail(Explainer *explainer, const RequestGroup *group) {
    size_t clearly = count_slower(group, CLEARLY_SLOWER), somewhat = count_slower(group, SLOWER);
    SlowRoute route = {.slow_count = clearly, .severity = SEVERITY_HINT};
    if (clearly && clearly >= group->count / 250) {
        route.severity = SEVERITY_PROBLEM;
    } else if (somewhat >= MAX(group->count / 100, 5)) {
        route.slow_count = somewhat;
    } else if (!count_slower(group, SECOND)) {
        return clearly;
    }
    grade_recurrence(group, &route);
    explain_route(explainer, group, route);
    return route.slow_count;
}

static int worst_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const SlowRoute *a = left, *b = right;
    return a->severity != b->severity ? (a->severity < b->severity ? -1 : 1)
                                      : (a->cost < b->cost) - (a->cost > b->cost);
}

/* Telling whether a route is slow is cheap, and explaining it is not. */
void slow_routes_find(Explainer *explainer) {
    enum { BUSIEST = 200, MOST_EXPLAINED = 1000 };
    Buffer groups = {0};
    size_t count = request_groups_find(explainer->profile, 0, &groups);
    for (size_t i = 0, explained = 0; i < count && explained < MOST_EXPLAINED; i++) {
        const RequestGroup *group = BUFFER_ITEMS(&groups, RequestGroup) + i;
        size_t usual = group->count - find_tail(explainer, group);
        uint64_t least = group->count < 3 ? SECOND : i < BUSIEST ? WORTH_EXPLAINING : SLOW_MEDIAN;
        bool is_always_slow = request_group_percentile(group, 50) >= least;
        if (is_always_slow) {
            explain_route(explainer, group,
                          (SlowRoute){.slow_count = usual, .is_always_slow = true, .severity = SEVERITY_HINT});
        }
        explained += is_always_slow || usual < group->count;
    }
    buffer_sort(&explainer->slow_routes, sizeof(SlowRoute), worst_first, NULL);
    explainer->result->failed |= groups.failed;
    buffer_free(&groups);
}

static bool has_cause(const SlowRoute *route, RouteCause kind, uint32_t method) {
    return !route->is_reported && route->kind == kind && (!method || route->culprit.method == method);
}

const SlowRoute *slow_route_with(const Explainer *explainer, RouteCause kind, uint32_t method) {
    FOR_EACH_SLOW_ROUTE(route, explainer) {
        if (has_cause(route, kind, method)) {
            return route;
        }
    }
    return NULL;
}

Severity slow_routes_grade(const Explainer *explainer, Severity severity, RouteCause kind, uint32_t method) {
    const SlowRoute *route = slow_route_with(explainer, kind, method);
    return route ? MIN(route->severity, severity) : severity;
}

static bool add_route(Finding *finding, uint32_t name) {
    for (size_t i = 0; i < finding->route_count; i++) {
        if (finding->routes[i] == name) {
            return false;
        }
    }
    if (finding->route_count < MOST_FINDING_ROUTES) {
        finding->routes[finding->route_count++] = name;
    }
    return true;
}

void slow_routes_report(Explainer *explainer, Finding *finding, RouteCause kind, uint32_t method) {
    enum { MOST_NAMED = 2 };
    size_t count = 0;
    FOR_EACH_SLOW_ROUTE(route, explainer) {
        if (!has_cause(route, kind, method)) {
            continue;
        }
        route->is_reported = true;
        if (!add_route(finding, route->name) || ++count > MOST_NAMED) {
            continue;
        }
        if (route->is_always_slow) {
            finding_add_evidence(finding, "It takes %s of the time of %s, whose median is %s.",
                                 share_text(route->cost, route->excess).text,
                                 name_of(explainer, route->name).text, time_text(route->typical_mean).text);
        } else {
            finding_add_evidence(finding, "It slowed %s of %s requests to %s, from %s to %s.",
                                 quantity_grouped(route->slow_count).text, quantity_grouped(route->count).text,
                                 name_of(explainer, route->name).text, time_text(route->typical_mean).text,
                                 time_text(route->slow_mean).text);
        }
    }
    if (count > MOST_NAMED) {
        finding_add_evidence(finding, "It slowed %zu more route%s.", count - MOST_NAMED,
                             plural(count - MOST_NAMED));
    }
}
