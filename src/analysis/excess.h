/* What requests spent their time on, and what the slowest spent more on than typical ones.
 *
 * Waits for locks are known exactly. The rest is estimated from wall-clock samples, or without those from CPU
 * samples. A thread that only waits while another works for the same request is not counted. */
#pragma once

#include "profile/profile.h"

/* One activity in one method. Times are means per request. */
typedef struct {
    Activity activity;
    uint32_t app_method; /* a string; 0 if there is no stack */
    /* A string: the outermost call on the way to `app_method` that typical requests seldom make, or else
     * `app_method` itself. */
    uint32_t call;
    uint32_t stack; /* of the largest single charge among the slowest requests, which is `heaviest` */
    double slow, typical, heaviest;
} Cause;

typedef struct {
    Buffer causes;        /* by their excess, greatest first */
    double slow, typical; /* the mean lengths */
    double excess;        /* the sum over the causes on which the slowest spent more */
    uint64_t samples;     /* that fell within the slowest */
} RequestComparison;

/* Compares two sets of requests, of which the second can be empty. Free the causes. */
RequestComparison excess_compare(const Profile *profile, const Request *slow, size_t slow_count,
                                 const Request *typical, size_t typical_count);

/* How many of the causes are large enough to show. */
size_t excess_count_causes(const RequestComparison *comparison);

enum { MOST_CALLERS = 3 };

/* The methods around a cause, as strings. */
typedef struct {
    uint32_t callee;                /* what its `app_method` had called, or 0 */
    uint32_t callers[MOST_CALLERS]; /* the application's methods that led to its `call`, innermost first */
    size_t caller_count;
} CauseContext;

CauseContext excess_cause_context(const Profile *profile, const Cause *cause);
