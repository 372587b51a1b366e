/* What the rules share. Nothing outside this folder includes it. */
#pragma once

#include "analysis/activity.h"
#include "base/min_max.h"
#include "base/word_list.h"
#include "explain/explain.h"

/* Set `profile` and `result`. The rest is for the functions below. */
typedef struct {
    const Profile *profile;
    Explanation *result;
    uint64_t duration;               /* never 0 */
    uint64_t java_cpu, java_samples; /* of the CPU stacks that have Java frames */
    const char *rule, *topic;
    bool has_spoken; /* the current rule has a finding, or could not judge */
    Finding spare;   /* written to, and dropped, once there is no room for more */
    Buffer slow_routes;
    Buffer blames, patterns, frame_sets, stack_weights, meanings; /* caches */
} Explainer;

/* ---- Findings (finding.c) ---- */

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

#define FOR_EACH_FINDING(finding, explainer) BUFFER_FOR_EACH(Finding, finding, &(explainer)->result->findings)

/* Never NULL, and it stays at its address while the rules run. */
Finding *finding_add(Explainer *explainer, Severity severity, const char *title, ...) PRINTF_LIKE(3);

/* A finding of an earlier rule that blames this method for CPU time; NULL if there is none. The caller then
 * adds to its evidence, so that one cause is reported once. */
Finding *finding_of_cpu_in(Explainer *explainer, uint32_t method);

/* Of that rule, and not a fine one. */
bool has_finding(const Explainer *explainer, const char *rule);

void finding_add_evidence(Finding *finding, const char *sentence, ...) PRINTF_LIKE(2);

/* Sets the method and the stack. `series` is where the report shows them, or NULL. */
void finding_blame(Explainer *explainer, Finding *finding, const MethodSum *sum, const Series *series);

/* These set the cost. `what` is as in "of waiting". */
void finding_cost_time(Explainer *explainer, Finding *finding, uint64_t time, const char *what);
void finding_cost_estimate(Explainer *explainer, Finding *finding, uint64_t time, const char *what);
void finding_cost_cpu(Explainer *explainer, Finding *finding, uint64_t time);
void finding_cost_bytes(Finding *finding, uint64_t bytes, uint64_t in_use, const char *what);

/* The reason should say how to record what is missing. */
void cannot_judge(Explainer *explainer, const char *reason);

/* The least that a cost must be, both in itself and as a part of some whole. */
typedef struct {
    uint64_t amount;
    unsigned percent;
} Threshold;

static inline bool reaches(uint64_t cost, uint64_t whole, Threshold threshold) {
    return cost >= threshold.amount && (double)cost * 100 >= (double)whole * threshold.percent;
}

static inline Severity grade(uint64_t cost, uint64_t whole, Threshold hint, Threshold problem) {
    return reaches(cost, whole, problem) ? SEVERITY_PROBLEM
           : reaches(cost, whole, hint)  ? SEVERITY_HINT
                                         : SEVERITY_FINE;
}

Name name_of_text(Text text);
Name name_of(const Explainer *explainer, uint32_t string);

/* Without the package. */
Name short_name_of(const Explainer *explainer, uint32_t string);
Name name_shorten(Name name);

/* " in Class.method", or nothing if the string is 0. */
Name in_method(const Explainer *explainer, uint32_t method);

/* In whole percent from 10% on, as estimates deserve no more. */
QuantityText share_text(uint64_t part, uint64_t whole);

static inline QuantityText time_text(uint64_t time) {
    return quantity_rounded(QUANTITY_DURATION, time);
}

static inline QuantityText size_text(uint64_t bytes) {
    return quantity_rounded(QUANTITY_SIZE, bytes);
}

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static inline uint64_t per_second(const Explainer *explainer, uint64_t amount) {
    return whole_number((double)amount * SECOND / (double)explainer->duration);
}

static inline bool text_contains(Text text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part));
}

/* ---- Frames in stacks (stacks.c) ---- */

typedef bool (*StackTest)(Explainer *explainer, uint32_t stack, const void *context);

/* Empty for stack 0. The innermost frame has depth 0. */
static inline Numbers sites_of(const Explainer *explainer, uint32_t stack) {
    return stack ? numbers_in(&explainer->profile->stacks, stack) : (Numbers){0};
}

/* For each site, whether it is one of the frames. NULL if memory ran out. */
const bool *sites_among(Explainer *explainer, const char *frames);

static inline const Site *frame_at(const Explainer *explainer, uint32_t stack, int depth) {
    return profile_site(explainer->profile, numbers_in(&explainer->profile->stacks, stack).items[depth]);
}

/* `frames` is a constant list of the beginnings of names (base/word_list.h). These give the depth of the
 * innermost frame that has one, or -1: in the whole stack, or in so many of its innermost frames. */
int find_frame(Explainer *explainer, uint32_t stack, const char *frames);
int find_frame_within(Explainer *explainer, uint32_t stack, const char *frames, size_t depth);
bool has_frame(Explainer *explainer, uint32_t stack, const void *frames); /* a StackTest */

/* The depth of the innermost Java frame, or -1. */
int innermost_java(const Explainer *explainer, uint32_t stack);

/* A string: the innermost method of the application or of a library, or 0. */
uint32_t innermost_outside_jdk(const Explainer *explainer, uint32_t stack);

/* Whether the stack is in a park, a sleep or Object.wait. */
bool is_parked(Explainer *explainer, uint32_t stack);

/* Whether a thread that waits there waits for a socket, for a file, or for something else. */
Activity activity_if_waiting(Explainer *explainer, uint32_t stack);

void frame_sets_free(Explainer *explainer);

/* ---- The method to blame (blame.c) ---- */

/* As ownership_blame says, unless that method only passes a request on. */
typedef struct {
    uint32_t method, callee; /* strings */
    uint32_t depth, line;    /* of the method's frame */
    bool is_own, has_java;
} StackBlame;

StackBlame blame_of(Explainer *explainer, uint32_t stack);

/* As find_frame, but inside the blamed method. */
int find_callee(Explainer *explainer, uint32_t stack, const char *frames);

/* An own method that only sleeps, for several callers, says little. Then this gives the caller. */
uint32_t method_behind_sleep(Explainer *explainer, uint32_t stack);

/* StackTests. */
bool has_callee(Explainer *explainer, uint32_t stack, const void *frames);
bool is_blamed(Explainer *explainer, uint32_t stack, const void *method); /* a uint32_t */
bool has_java(Explainer *explainer, uint32_t stack, const void *unused);
bool is_own(Explainer *explainer, uint32_t stack, const void *unused);

/* ---- Sums and rankings (rankings.c) ---- */

/* The best series of a kind, or NULL. */
const Series *series_of(const Explainer *explainer, KindId kind);

/* A bucket's total. Samples of an unknown interval count as if they had the usual one. */
uint64_t total_of(const Series *series, Weight weight);

/* The series can be NULL. */
uint64_t weight_of_stack(Explainer *explainer, const Series *series, uint32_t stack);

typedef struct {
    const Series *series; /* can be NULL */
    StackTest test;       /* NULL for all stacks */
    const void *context;
    bool by_label;
    bool by_innermost; /* method outside the JDK, be it the application's or a library's */
} RankingQuery;

typedef struct {
    MethodSum top[MOST_HOT_METHODS]; /* the heaviest first; zero beyond the count */
    size_t count;
    uint64_t total, samples; /* of all stacks that passed the test */
} Ranking;

Ranking rank_methods(Explainer *explainer, RankingQuery query);

/* Of the stacks for which a method is to blame: its heaviest line, and its heaviest callee. Either can be 0. */
typedef struct {
    uint32_t line, callee;
    uint64_t line_total, callee_total;
} MethodParts;

MethodParts method_parts_of(Explainer *explainer, const Series *series, uint32_t method);

/* The CPU time of the threads whose names begin with one of these. */
uint64_t cpu_of_threads(const Explainer *explainer, const char *names);

void stack_weights_free(Explainer *explainer);

/* ---- Periodic and rare events (readings.c) ---- */

/* An event type's table, which is empty if the recording has none. */
typedef struct {
    const Profile *profile;
    const EventTable *table;
    size_t count;
} Events;

Events events_of(const Explainer *explainer, const char *type);

/* 0 or empty if the events lack the field. */
double events_number(Events events, size_t row, const char *field);
uint32_t events_string(Events events, size_t row, const char *field);
Text events_text(Events events, size_t row, const char *field);

static inline uint64_t events_length(Events events, size_t row) {
    TimeRange time = event_table_row(events.table, row).time;
    return time.end - time.start;
}

/* Of a type that needs no table. It ignores --from and --to. */
uint64_t count_events(const Explainer *explainer, const char *type);

/* Whether the JDK's recorder wrote it, or a part of it. */
static inline bool has_jdk_events(const Explainer *explainer) {
    return count_events(explainer, "jdk.GCConfiguration");
}

/* Then a level over time means nothing, as the readings don't say whose they are. */
bool has_several_jvms(const Explainer *explainer);
extern const char several_jvms[];

/* Fills an empty buffer with a field's EventPoints, by time. */
void events_points(Events events, const char *field, Buffer *points);

enum { QUARTERS = 4 };

/* From 0, for a time within the range. */
static inline unsigned quarter_of(uint64_t time, TimeRange range) {
    return (unsigned)((__uint128_t)(time - range.start) * QUARTERS /
                      ((__uint128_t)(range.end - range.start) + 1));
}

/* How a level has changed, going by its least value in each quarter of the time. Zero without readings. */
typedef struct {
    uint64_t first, last;
    uint64_t period;
    bool is_steady; /* each quarter's is higher than the one before */
} Trend;

/* Frees the points. */
Trend trend_of(Explainer *explainer, Buffer *points);

static inline uint64_t steady_gain(Trend trend) {
    return trend.is_steady ? trend.last - trend.first : 0;
}

static inline uint64_t per_minute(uint64_t amount, uint64_t period) {
    return whole_number((double)amount * 60 * SECOND / (double)MAX(period, 1));
}

/* ---- The rules, each in the file that explain.c names ---- */

void judge_deadlocks(Explainer *explainer);
void judge_explicit_collections(Explainer *explainer);
void judge_collections(Explainer *explainer);
void judge_late_safepoints(Explainer *explainer);
void judge_other_safepoints(Explainer *explainer);
void judge_locks(Explainer *explainer);
void judge_native_locks(Explainer *explainer);
void judge_connection_pools(Explainer *explainer);
void judge_thread_pools(Explainer *explainer);
void judge_pinning(Explainer *explainer);
void judge_throttling(Explainer *explainer);
void judge_competing_processes(Explainer *explainer);
void judge_cores(Explainer *explainer);
void judge_routes(Explainer *explainer);
void judge_io(Explainer *explainer);
void judge_exceptions(Explainer *explainer);
void judge_compilers(Explainer *explainer);
void judge_patterns(Explainer *explainer);
void judge_hot_spots(Explainer *explainer);
void judge_heap_leaks(Explainer *explainer);
void judge_native_leaks(Explainer *explainer);
void judge_allocation(Explainer *explainer);
void judge_heap_contents(Explainer *explainer);
void judge_machine_memory(Explainer *explainer);
void judge_growth(Explainer *explainer);
void judge_alarms(Explainer *explainer);

extern const char too_few_cpu_samples[];
bool has_enough_cpu_samples(const Explainer *explainer);

void trust_find(Explainer *explainer);
