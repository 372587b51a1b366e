/* The routes that are slow, each with a cause. A span or a traced method counts as a route. */
#pragma once

#include "analysis/call_counts.h"
#include "explain/rule.h"

/* Whose finding it is. All but the first are shared by routes, and have rules of their own. */
typedef enum {
    ROUTE_OWN,
    ROUTE_EXPLICIT_GC,
    ROUTE_GC,
    ROUTE_LATE_SAFEPOINT,
    ROUTE_OTHER_SAFEPOINT,
    ROUTE_LOCK,
    ROUTE_POOL,
    ROUTE_THROTTLED,
    ROUTE_CORES,
} RouteCause;

typedef struct {
    uint32_t name;
    size_t count, slow_count;
    bool is_always_slow; /* else a few of its requests are far slower than the others */
    bool is_warm_up;     /* those were all among its first */
    uint64_t slow_mean, typical_mean;
    Severity severity;
    uint64_t cost;   /* of this cause, in all the slow requests */
    uint64_t excess; /* of all causes */
    RouteCause kind;
    Activity activity;
    MethodSum culprit; /* its method and stack */
    MethodSum holder;  /* what other requests did during a wait for a lock or a pool; else zero */
    CallCount calls;   /* if the slow requests make many; else zero */
    TimeRange slowest; /* the request's */
    uint32_t trace_id; /* likewise; can be 0 */
    bool is_reported;
} SlowRoute;

/* Fills the explainer's `slow_routes`, the costliest first. */
void slow_routes_find(Explainer *explainer);

#define FOR_EACH_SLOW_ROUTE(route, explainer) BUFFER_FOR_EACH(SlowRoute, route, &(explainer)->slow_routes)

/* The worst route that has this cause in this method, or in any if that is 0. NULL if there is none. */
const SlowRoute *slow_route_with(const Explainer *explainer, RouteCause kind, uint32_t method);

/* The worse of a severity and that of such a route. */
Severity slow_routes_grade(const Explainer *explainer, Severity severity, RouteCause kind, uint32_t method);

/* Adds those routes to a finding, so that they get none of their own. */
void slow_routes_report(Explainer *explainer, Finding *finding, RouteCause kind, uint32_t method);
