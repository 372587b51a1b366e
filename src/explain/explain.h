/* Findings: what is wrong with the recorded program, what it costs, where in its code, and what to try.
 *
 * explain.c has the table of rules. A rule is a function in a file of its own, or a row in patterns.c,
 * alarms.c or growth.c. It reads the finished Profile and does one of three things: it adds findings, it says
 * that it lacks the data to judge, or it does neither, and then its topic is reported as fine. rule.h has
 * what rules share: finding.c builds findings, stacks.c ranks the application's methods in a series, and
 * readings.c reads periodic events. slow_routes.c works out the slow routes before any rule runs, so that a
 * shared cause, such as a pause, is one finding that names the routes, and not one for each route. trust.c
 * says how far the recording can be trusted.
 *
 * A problem needs a cost that is large both in itself and as a share, as short runs are all start-up. What
 * healthy programs do too, such as having a hot method or allocating much, is never more than a hint. */
#pragma once

#include "base/message.h"
#include "profile/profile.h"

typedef enum { SEVERITY_PROBLEM, SEVERITY_HINT, SEVERITY_FINE } Severity;

enum { MOST_EVIDENCE = 6, MOST_FINDING_ROUTES = 8, MOST_HOT_METHODS = 10 };

/* A name from a recording, cut to a length that fits in a sentence. */
typedef struct {
    char text[256];
} Name;

/* The view of the report that shows a finding. Any part can be zero. */
typedef struct {
    const Series *series;
    uint32_t route;    /* a string */
    const char *chart; /* "cpu", "heap", "resident", "pauses" or "latency" */
} FindingView;

/* Its texts hold names from the recording as they are, so an output must escape them. */
typedef struct {
    const char *rule;
    Severity severity;
    Message title, cost;
    uint64_t cost_time, cost_bytes; /* 0 if it is not measured that way */
    double share;                   /* of the recording's length, or of the memory in use; it can be over 1 */
    Name method;                    /* empty if none is to blame */
    uint32_t stack;                 /* the one that had most of the cost, or 0 */
    Message evidence[MOST_EVIDENCE];
    size_t evidence_count;
    uint32_t routes[MOST_FINDING_ROUTES]; /* strings: those that it makes slow */
    size_t route_count;
    const char *advice;
    FindingView view;
    bool explains_allocation; /* its evidence has the method's, which then needs no finding of its own */
} Finding;

typedef struct {
    const char *topic, *reason;
} Unjudged;

/* The weight of the stacks for which one method is to blame. */
typedef struct {
    uint32_t method, label; /* strings. The label is the class on top of the stacks, if they were told apart */
    uint64_t total, samples;
    uint32_t stack, callee; /* the heaviest stack, and the string of the call that the method was in, or 0 */
    uint64_t heaviest;
} MethodSum;

typedef enum { TRUST_HIGH, TRUST_FAIR, TRUST_LOW } TrustLevel;

typedef struct {
    TrustLevel level;
    Buffer notes; /* Message */
} Trust;

typedef struct {
    Buffer findings; /* Finding: problems, hints and then what is fine; each by cost, the greatest first */
    Buffer unjudged;
    Trust trust;
    const Series *cpu;  /* NULL if there are no CPU samples */
    uint64_t cpu_total; /* of all its stacks, in the unit of the hot methods' totals */
    Buffer hot_methods; /* MethodSum: the application's own, by CPU time */
    bool failed;        /* memory ran out */
} Explanation;

/* What a profile must keep to be explained. */
Detail explain_detail(void);

Explanation explanation_find(const Profile *profile);

/* Returns false if memory ran out while it was found. */
bool explanation_free(Explanation *explanation);
