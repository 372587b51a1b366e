/* What requests spent their time on, and what the slowest spent more on than typical ones.
 *
 * Waits for locks are known exactly. The rest is estimated from wall-clock samples, or without those from CPU
 * samples. A thread that only waits while another works for the same request is not counted. */
#pragma once

#include "profile/profile.h"

/* Times are means, for one request. */
typedef struct {
    Activity activity;
    uint32_t app_method; /* a string: the innermost method that is not the JDK's; 0 if there is no stack */
    uint32_t call;       /* a string: where the way there leaves that of typical requests, if it does; else the
                            app_method */
    uint32_t stack;      /* the one that weighed most at a time among the slowest */
    double slow, typical, heaviest;
} Cause;

typedef struct {
    Buffer causes; /* by their excess, greatest first */
    double slow, typical;
    double excess;    /* the sum of those that are above 0 */
    uint64_t samples; /* that fell within the slowest */
} RequestComparison;

/* Compares two runs of requests, of which the second can be empty. Free the causes. */
RequestComparison excess_compare(const Profile *profile, const Request *slow, size_t slow_count,
                                 const Request *typical, size_t typical_count);
