/* Routes that are slow for a reason of their own. */
#include "explain/patterns.h"
#include "explain/slow_routes.h"

enum { MOST_ROUTE_FINDINGS = 12 };

static const struct {
    const char *doing, *advice;
} activities[ACTIVITY_COUNT] = {
    [ACTIVITY_RUNNING] = {"it computes", "See what the slow requests ask of this method. Cache its results, "
                                         "limit its input, or move the work out of the request."},
    [ACTIVITY_WAITING] = {"it waits", "See what it waits for. Give the wait a timeout, or move it out of the "
                                      "request."},
    [ACTIVITY_LOCK] = {"it waits for a lock", "Do less while the lock is held, or split it."},
    [ACTIVITY_QUEUED] = {"it waits in an executor's queue",
                         "Give that executor more threads, or keep slow tasks out of it."},
    [ACTIVITY_UNSEEN] = {"no sample says why", "Record for longer, with --requests or with --wall 10ms."},
    [ACTIVITY_PAUSED] = {"the JVM pauses", "`jplumb info` lists the pauses by their cause."},
    [ACTIVITY_CORE] = {"it waits for a core", "Run fewer busy threads at once, or give the JVM more cores."},
    [ACTIVITY_SOCKET] = {"it waits for another service",
                         "The time is spent at the other end. Give the call a timeout, cache its answers, or "
                         "make it beside the request's other work."},
    [ACTIVITY_FILE] = {"it waits for the disk", "Buffer or batch the reads and writes, or move them out of the "
                                                "request."},
    [ACTIVITY_PROBE] = {"it runs jplumb's probes", "Trace fewer methods, or ones that are called less often."},
};

static const char advice_for_calls[] = "Fetch all the rows in one query, with a join or an IN list, and not "
                                       "one query for each row.";

static void describe_lengths(Explainer *explainer, const SlowRoute *route, Finding *finding) {
    if (route->is_always_slow) {
        finding_add_evidence(finding, "The median of %s request%s is %s.", quantity_grouped(route->count).text,
                             plural(route->count), time_text(route->typical_mean).text);
    } else {
        finding_add_evidence(finding, "%s of %s requests took %s%s, where the median is %s.",
                             quantity_grouped(route->slow_count).text, quantity_grouped(route->count).text,
                             time_text(route->slow_mean).text, route->slow_count > 1 ? " on average" : "",
                             time_text(route->typical_mean).text);
    }
    if (route->calls.slow && !route->is_always_slow) {
        finding_add_evidence(finding, "They make %s, where typical requests make %s.",
                             quantity_grouped(route->calls.slow).text,
                             quantity_grouped(route->calls.typical).text);
    }
    if (route->culprit.callee) {
        finding_add_evidence(finding, "%s of %s is in the call of %s.",
                             share_text(route->cost, route->excess).text,
                             route->is_always_slow ? "the time" : "the extra time",
                             name_of(explainer, route->culprit.callee).text);
    }
    if (route->trace_id) {
        finding_add_evidence(finding, "The slowest has the trace id %s.",
                             name_of(explainer, route->trace_id).text);
    }
}

static void report_route(Explainer *explainer, const SlowRoute *route) {
    const Pattern *pattern =
        route->activity == ACTIVITY_RUNNING ? pattern_of(explainer, route->culprit.stack) : NULL;
    Message doing;
    if (route->calls.slow) {
        message_set(&doing, "it makes %s %s%s", quantity_grouped(route->calls.slow).text,
                    route->calls.name ? "calls of " : "queries",
                    short_name_of(explainer, route->calls.name).text);
    } else if (pattern) {
        message_set(&doing, "its time goes to %s", pattern->words);
    } else {
        message_set(&doing, "%s", activities[route->activity].doing);
    }
    Finding *finding =
        finding_add(explainer, route->severity, "%s is %s: %s%s", name_of(explainer, route->name).text,
                    route->is_always_slow ? "slow"
                    : route->is_warm_up   ? "slow at first"
                                          : "sometimes slow",
                    doing.text, in_method(explainer, route->culprit.method).text);
    finding_cost_time(explainer, finding, route->cost, "of requests' time");
    const Series *series = series_of(explainer, route->activity == ACTIVITY_RUNNING ? KIND_CPU
                                                : route->activity == ACTIVITY_LOCK  ? KIND_LOCK
                                                                                    : KIND_WALL);
    finding_blame(explainer, finding, &route->culprit, route->activity == ACTIVITY_PAUSED ? NULL : series);
    finding->routes[finding->route_count++] = finding->view.route = route->name;
    finding->view.chart = "latency";
    finding->advice = route->is_warm_up ? "This is usually the loading and compiling of code. If it matters, "
                                          "send some requests before the service takes traffic."
                      : route->calls.slow && !route->calls.name ? advice_for_calls
                      : pattern                                 ? pattern->advice
                                                                : activities[route->activity].advice;
    describe_lengths(explainer, route, finding);
}

void judge_routes(Explainer *explainer) {
    if (!explainer->profile->requests.all.size) {
        cannot_judge(explainer, "It has no requests. Record a service with --requests.");
        return;
    }
    size_t count = 0;
    Finding *rest = NULL;
    FOR_EACH_SLOW_ROUTE(route, explainer) {
        explainer->has_spoken = true;
        if (route->is_reported) {
            continue;
        }
        if (++count <= MOST_ROUTE_FINDINGS) {
            report_route(explainer, route);
            continue;
        }
        rest = rest ? rest : finding_add(explainer, SEVERITY_HINT, "More routes are slow");
        finding_cost_time(explainer, rest, rest->cost_time + route->cost, "of requests' time");
        finding_add_evidence(rest, "%s lost %s.", name_of(explainer, route->name).text,
                             time_text(route->cost).text);
        rest->advice = "`jplumb slow -n 0` explains every route.";
        rest->view.chart = "latency";
    }
}
