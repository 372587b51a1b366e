/* What requests spent their time on, and what the slowest spent more on than typical ones. It adds up what
 * request_time.h says of each. */
#pragma once

#include "analysis/request_time.h"
#include "profile/ownership.h"

/* One activity in one method. Times are means per request. A pause or a lack of cores is no method's doing, so
 * each is one cause, with the method that had most of it. */
typedef struct {
    Activity activity;
    uint32_t reason; /* see Charge */
    Blame blame;     /* zero if there is no stack */
    /* A string: the blamed method, unless that is a helper which typical requests use too. Then it is the
     * outermost call on the way there that they seldom make. */
    uint32_t method;
    double slow, typical;
    Charge heaviest; /* the largest single charge among the slowest requests */
    const Request *heaviest_request;
    bool is_throttled;
} Cause;

typedef struct {
    Buffer causes;        /* by their excess, greatest first */
    double slow, typical; /* the mean lengths */
    double excess;        /* the sum over the causes on which the slowest spent more */
    uint64_t samples;     /* that fell within the slowest */
} RequestComparison;

typedef struct {
    const Request *first;
    size_t count;
} RequestSlice;

/* Compares two sets of requests, of which the second can be empty. Free the causes. */
RequestComparison excess_compare(const Profile *profile, RequestSlice slow, RequestSlice typical);

/* If a cause is a wait for something that requests share, such as a pool: what the other requests did during
 * its longest wait, besides waiting likewise. Else there are no causes. Free them. */
RequestComparison excess_find_meanwhile(const Profile *profile, const Cause *cause);

/* How many of the causes are large enough to show. */
size_t excess_count_causes(const RequestComparison *comparison);

enum { MOST_CALLERS = 3 };

/* The application's methods that led to a cause's method, innermost first, as strings. */
typedef struct {
    uint32_t names[MOST_CALLERS];
    size_t count;
} Callers;

Callers excess_find_callers(const Profile *profile, const Cause *cause);

/* A string: the call that the cause's method was in, or 0. */
uint32_t excess_callee(const Cause *cause);
