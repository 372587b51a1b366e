/* The table of rules, and the events that they read. */
#include "explain/rule.h"
#include "explain/slow_routes.h"

enum { PERIODIC_ROWS = 500000, RARE_ROWS = 200000 };

/* clang-format off */
static const EventQuery queries[] = {
    {"jdk.GCPhasePause", .most_rows = 4000000},
    {"jdk.SocketRead", .most_rows = 1000000, .with_stacks = true},
    {"jdk.SocketWrite", .most_rows = 1000000, .with_stacks = true},
    {"jdk.CPULoad", PERIODIC_ROWS, .with_fields = true},
    {"jdk.GCHeapSummary", PERIODIC_ROWS, .with_fields = true},
    {"jdk.GCHeapMemoryUsage", PERIODIC_ROWS, .with_fields = true},
    {"jplumb.Census", PERIODIC_ROWS, .with_fields = true},
    {"jdk.GCCPUTime", PERIODIC_ROWS, .with_fields = true},
    {"jdk.ResidentSetSize", PERIODIC_ROWS, .with_fields = true},
    {"jdk.PhysicalMemory", PERIODIC_ROWS, .with_fields = true},
    {"jdk.ExceptionStatistics", PERIODIC_ROWS, .with_fields = true},
    {"jdk.ClassLoadingStatistics", PERIODIC_ROWS, .with_fields = true},
    {"jdk.JavaThreadStatistics", PERIODIC_ROWS, .with_fields = true},
    {"jdk.DirectBufferStatistics", PERIODIC_ROWS, .with_fields = true},
    {"jdk.CodeCacheStatistics", PERIODIC_ROWS, .with_fields = true},
    {"jdk.ObjectCount", PERIODIC_ROWS, .with_fields = true},
    {"jdk.Deoptimization", RARE_ROWS, .with_fields = true},
    {"jdk.SystemGC", RARE_ROWS, .with_stacks = true},
    {"jdk.ThreadDump", 10000, .with_fields = true, .text_from = "Found one Java-level deadlock"},
    {"jdk.CodeCacheFull", .most_rows = RARE_ROWS},
    {"jdk.MetaspaceOOM", RARE_ROWS, .with_stacks = true},
    {"jdk.ZAllocationStall", RARE_ROWS, .with_stacks = true},
    {"jdk.EvacuationFailed", .most_rows = RARE_ROWS},
    {"jdk.PromotionFailed", .most_rows = RARE_ROWS},
    {"jdk.ConcurrentModeFailure", .most_rows = RARE_ROWS},
    {"jdk.VirtualThreadSubmitFailed", RARE_ROWS, .with_stacks = true},
};

/* The order matters twice. The rules for shared causes come before `slow_route`, which reports the routes
 * that they have left. And of those that blame a method for CPU time, the more telling come first. */
static const struct {
    const char *name, *topic;
    const char *if_fine; /* NULL if it says nothing unless it has a finding */
    void (*judge)(Explainer *);
} rules[] = {
    /* deadlocks.c */
    {"deadlock", "Deadlocks", "No threads wait for each other's locks", judge_deadlocks},
    /* collections.c */
    {"explicit_gc", "Explicit collections", NULL, judge_explicit_collections},
    {"gc", "Garbage collection", "Garbage collection takes little time", judge_collections},
    /* safepoints.c */
    {"late_safepoint", "Late safepoints", "Threads reach safepoints quickly", judge_late_safepoints},
    {"safepoint", "Other pauses", NULL, judge_other_safepoints},
    /* locks.c */
    {"lock_contention", "Lock contention", "Threads seldom wait for locks", judge_locks},
    {"native_lock_contention", "Native locks", NULL, judge_native_locks},
    /* pinning.c */
    {"pinning", "Pinned virtual threads", NULL, judge_pinning},
    /* pools.c */
    {"pool_exhausted", "Pools of connections", "No thread waits long for a pooled connection", judge_connection_pools},
    {"thread_pool_exhausted", "Pools of threads", NULL, judge_thread_pools},
    /* cores.c */
    {"throttling", "The CPU quota", NULL, judge_throttling},
    {"competing_processes", "Other processes", "Other processes leave enough CPU", judge_competing_processes},
    {"too_few_cores", "Waiting for a core", NULL, judge_cores},
    /* routes.c */
    {"slow_route", "Slow requests", "No route is slow", judge_routes},
    /* io.c */
    {"slow_io", "Files and sockets", "Little time goes to files and sockets", judge_io},
    /* exceptions.c */
    {"exceptions", "Exceptions", "Few exceptions are thrown", judge_exceptions},
    /* compilers.c */
    {"jit", "The JIT compiler", "The hot code is compiled", judge_compilers},
    /* patterns.c, whose rows name their own findings */
    {"patterns", "Costly patterns", "Regular expressions, logging, boxing and reflection cost little", judge_patterns},
    /* hot_spots.c */
    {"hot_spot", "Hot spots", "No method of yours stands out in CPU time", judge_hot_spots},
    /* heap_leaks.c and native_leaks.c */
    {"heap_leak", "Heap leaks", "No method fills the heap more and more", judge_heap_leaks},
    {"native_leak", "Native leaks", "No method holds more and more native memory", judge_native_leaks},
    /* memory.c */
    {"allocation", "Allocation", "No method allocates very fast", judge_allocation},
    {"heap_contents", "The heap's contents", NULL, judge_heap_contents},
    {"machine_memory", "The machine's memory", NULL, judge_machine_memory},
    /* growth.c and alarms.c, whose rows name their own findings */
    {"growth", "Growth of classes, threads and buffers", NULL, judge_growth},
    {"alarms", "The JVM's alarms", NULL, judge_alarms},
};
/* clang-format on */

/* More than all the rules together can add. */
enum { MOST_FINDINGS = 128 };

Detail explain_detail(void) {
    return (Detail){.threads = true,
                    .lines = true,
                    .all_kinds = true,
                    .idle = true,
                    .pauses = true,
                    .leaks = true,
                    .requests = REQUESTS_EXPLAINED_IF_ANY,
                    .queries = queries,
                    .query_count = COUNT_OF(queries)};
}

static int by_rank(const void *left, const void *right, void *findings) {
    size_t first = *(const size_t *)left, second = *(const size_t *)right;
    const Finding *a = (const Finding *)findings + first, *b = (const Finding *)findings + second;
    return a->severity != b->severity ? (a->severity < b->severity ? -1 : 1)
           : a->share != b->share     ? (a->share > b->share ? -1 : 1)
                                      : (first > second) - (first < second);
}

/* Equal ones keep the order of the rules. */
static void rank_findings(Buffer *findings) {
    Buffer order = {0}, ranked = {0};
    for (size_t i = 0; i < BUFFER_COUNT(findings, Finding); i++) {
        buffer_append(&order, &i, sizeof i);
    }
    buffer_sort(&order, sizeof(size_t), by_rank, findings->data);
    for (size_t i = 0; i < BUFFER_COUNT(&order, size_t); i++) {
        buffer_append(&ranked, BUFFER_ITEMS(findings, Finding) + BUFFER_ITEMS(&order, size_t)[i],
                      sizeof(Finding));
    }
    ranked.failed |= findings->failed || order.failed;
    buffer_free(&order);
    buffer_free(findings);
    *findings = ranked;
}

static void find_cpu_time(Explainer *explainer) {
    Explanation *result = explainer->result;
    result->cpu = series_of(explainer, KIND_CPU);
    result->cpu_total = result->cpu ? total_of(result->cpu, result->cpu->sum) : 0;
    Ranking ranking = rank_methods(explainer, (RankingQuery){result->cpu, .test = has_java});
    explainer->java_cpu = ranking.total;
    explainer->java_samples = ranking.samples;
    Ranking own = rank_methods(explainer, (RankingQuery){result->cpu, .test = is_own});
    for (MethodSum *sum = own.top; sum < own.top + own.count; sum++) {
        MethodParts parts = method_parts_of(explainer, result->cpu, sum->method);
        sum->callee = parts.callee_total >= sum->total / 2 ? parts.callee : 0;
    }
    buffer_append(&result->hot_methods, own.top, own.count * sizeof *own.top);
}

Explanation explanation_find(const Profile *profile) {
    Explanation result = {0};
    Explainer explainer = {.profile = profile, .result = &result};
    buffer_reserve(&result.findings, MOST_FINDINGS * sizeof(Finding));
    find_cpu_time(&explainer);
    /* Collapsed stacks have no length. */
    explainer.duration = MAX(profile_duration(profile) ? profile_duration(profile) : result.cpu_total, 1);
    slow_routes_find(&explainer);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        explainer.rule = rules[i].name;
        explainer.topic = rules[i].topic;
        explainer.has_spoken = false;
        rules[i].judge(&explainer);
        if (!explainer.has_spoken && rules[i].if_fine) {
            finding_add(&explainer, SEVERITY_FINE, "%s", rules[i].if_fine);
        }
    }
    trust_find(&explainer);
    rank_findings(&result.findings);
    result.failed |= explainer.slow_routes.failed;
    buffer_free(&explainer.slow_routes);
    buffer_free(&explainer.blames);
    buffer_free(&explainer.patterns);
    buffer_free(&explainer.meanings);
    frame_sets_free(&explainer);
    stack_weights_free(&explainer);
    return result;
}

bool explanation_free(Explanation *explanation) {
    Buffer *buffers[] = {&explanation->findings, &explanation->unjudged, &explanation->trust.notes,
                         &explanation->hot_methods};
    bool failed = explanation->failed;
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        failed |= buffers[i]->failed;
        buffer_free(buffers[i]);
    }
    return !failed;
}
