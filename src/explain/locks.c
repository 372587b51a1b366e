/* Waits for Java's locks and for native ones. */
#include "explain/frames.h"
#include "explain/patterns.h"
#include "explain/slow_routes.h"
#include "profile/idleness.h"

enum { MOST_LOCKS = 3, FEW_WAITS = 16 };

static const char monitors[] = "ObjectMonitor::enter ObjectMonitor::EnterI ObjectSynchronizer::enter ";
static const char parked_locks[] =
    "java.util.concurrent.locks.ReentrantLock.lock java.util.concurrent.locks.ReentrantLock.tryLock "
    "java.util.concurrent.locks.ReentrantReadWriteLock$ReadLock. "
    "java.util.concurrent.locks.ReentrantReadWriteLock$WriteLock. java.util.concurrent.locks.StampedLock. ";
static const char lock_classes[] =
    "java.util.concurrent.locks.Reentrant java.util.concurrent.locks.StampedLock ";
static const char not_monitors[] = "java.util.concurrent. [ ";
static const char class_loading[] = "java.lang.ClassLoader.loadClass java.lang.Class.forName ";

/* The JDK records all parking, and most of that is for work to arrive. */
static bool waits_for_lock(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    const Site *top = frame_at(explainer, stack, 0);
    Text class = profile_string(explainer->profile, top->name);
    if (!blame_of(explainer, stack).has_java) { /* the recording has no stacks, so the class must tell */
        return top->type == FRAME_TYPE_LABEL &&
               (!name_begins_with_any(class, not_monitors) || name_begins_with_any(class, lock_classes));
    }
    bool is_recorded_wait = top->type == FRAME_TYPE_LABEL;
    return idleness_known(explainer->profile, stack) == IDLE_NOT &&
           (is_parked(explainer, stack) ? has_callee(explainer, stack, parked_locks)
                                        : is_recorded_wait || has_frame(explainer, stack, monitors));
}

static bool is_inside(Explainer *explainer, uint32_t stack, const void *method) {
    Numbers sites = numbers_in(&explainer->profile->stacks, stack);
    bool found = false;
    for (size_t i = 0; i < sites.count; i++) {
        found |= profile_site(explainer->profile, sites.items[i])->name == *(const uint32_t *)method;
    }
    return found;
}

/* The holders' samples don't say which lock they held. So they count if they are in the waiters' method, or
 * if this lock has most of all waiting. */
static void describe_holder(Explainer *explainer, const MethodSum *sum, Finding *finding) {
    const Series *holders = series_of(explainer, KIND_HOLDERS);
    Ranking ranking = rank_methods(explainer, (RankingQuery){holders, is_inside, .context = &sum->method});
    if (ranking.total < sum->total / 2 && holders && sum->total >= holders->sum.total / 3 * 2) {
        ranking = rank_methods(explainer, (RankingQuery){holders, .test = has_java});
    }
    if (ranking.top->total >= sum->total / 4) {
        uint32_t callee = ranking.top->callee;
        finding_add_evidence(finding, "Meanwhile the lock's holder was mostly in %s%s%s.",
                             name_of(explainer, method_behind_sleep(explainer, ranking.top->stack)).text,
                             callee ? ", in " : "", name_of(explainer, callee).text);
    }
}

/* Waiting must be large beside the work that got done too, as a holder that loses its core makes others wait.
 */
static Severity grade_waiting(const Explainer *explainer, uint64_t time) {
    Severity severity =
        grade(time, explainer->duration, (Threshold){200 * MILLISECOND, 5}, (Threshold){SECOND, 20});
    return severity == SEVERITY_PROBLEM && time < explainer->java_cpu / 2 ? SEVERITY_HINT : severity;
}

static bool is_same_lock(const Explainer *explainer, const MethodSum *a, const MethodSum *b) {
    return a->label == b->label &&
           innermost_outside_jdk(explainer, a->stack) == innermost_outside_jdk(explainer, b->stack);
}

/* The waits for one lock of a library, from all of the application's methods that call it. */
typedef struct {
    MethodSum sum; /* with the method that waited most */
    uint32_t methods[MOST_HOT_METHODS];
    size_t method_count;
} LockWaits;

static LockWaits take_lock(const Explainer *explainer, Ranking *ranking, size_t first) {
    LockWaits waits = {.sum = ranking->top[first]};
    waits.sum.total = waits.sum.samples = 0;
    for (MethodSum *sum = ranking->top + first; sum < ranking->top + ranking->count; sum++) {
        if (sum->total && is_same_lock(explainer, &waits.sum, sum)) {
            waits.sum.total += sum->total;
            waits.sum.samples += sum->samples;
            waits.methods[waits.method_count++] = sum->method ? sum->method : UINT32_MAX; /* 0 would be any */
            sum->total = 0;
        }
    }
    return waits;
}

static void describe_waits(Explainer *explainer, const LockWaits *waits, Finding *finding) {
    const MethodSum *sum = &waits->sum;
    uint32_t taker = innermost_outside_jdk(explainer, sum->stack);
    if (sum->label) {
        finding_add_evidence(finding, "The lock is a %s, and %s wait%s took %s on average.",
                             name_of(explainer, sum->label).text, quantity_grouped(sum->samples).text,
                             plural(sum->samples), time_text(sum->total / MAX(sum->samples, 1)).text);
    } else {
        finding_add_evidence(finding, "%s samples are in this wait.", quantity_grouped(sum->samples).text);
    }
    if (taker && taker != sum->method) {
        finding_add_evidence(finding, "It is taken in %s.", name_of(explainer, taker).text);
    }
    if (waits->method_count > 1 && waits->methods[1] != UINT32_MAX) {
        finding_add_evidence(finding, "Threads also wait for it in %s%s.",
                             name_of(explainer, waits->methods[1]).text,
                             waits->method_count > 2 ? ", and in other methods" : "");
    }
    describe_holder(explainer, sum, finding);
}

static bool judge_lock(Explainer *explainer, const LockWaits *waits, const Series *series) {
    const MethodSum *sum = &waits->sum;
    bool loads_class = has_callee(explainer, sum->stack, class_loading);
    bool is_exact = !series->kind->by_clock;
    bool is_stuck = is_exact && sum->total / MAX(sum->samples, 1) >= MAX(explainer->duration / 2, SECOND);
    /* As when threads wait for the first of them to set something up. */
    bool is_once = loads_class || (!is_stuck && (is_exact ? sum->samples < FEW_WAITS : sum->heaviest < SECOND));
    Severity severity = MAX(grade_waiting(explainer, sum->total), is_once ? SEVERITY_HINT : SEVERITY_PROBLEM);
    for (size_t i = 0; i < waits->method_count; i++) {
        severity = slow_routes_grade(explainer, severity, ROUTE_LOCK, waits->methods[i]);
    }
    if (severity == SEVERITY_FINE || is_deadlocked_in(explainer, sum->method)) {
        explainer->has_spoken |= severity != SEVERITY_FINE;
        return false;
    }
    Finding *finding =
        finding_add(explainer, severity, "Threads %s a lock%s", is_stuck ? "are stuck at" : "queue for",
                    in_method(explainer, sum->method).text);
    finding_cost_time(explainer, finding, sum->total, "of waiting");
    finding_blame(explainer, finding, sum, series);
    describe_waits(explainer, waits, finding);
    for (size_t i = 0; i < waits->method_count; i++) {
        slow_routes_report(explainer, finding, ROUTE_LOCK, waits->methods[i]);
    }
    const Pattern *pattern = pattern_of(explainer, sum->stack);
    finding->advice = is_stuck      ? "The wait lasts for most of the recording. Look for a path that never "
                                      "unlocks, or a thread that holds the read lock and asks for the write lock."
                      : loads_class ? "They wait for classes to be loaded. If that goes on after the start, "
                                      "look the class up once and keep it."
                      : pattern && strcmp(pattern->name, "logging") == 0
                          ? pattern->advice
                          : "Do less while the lock is held, above all no waiting and no I/O. Or split the "
                            "lock, or use a concurrent collection.";
    return true;
}

void judge_locks(Explainer *explainer) {
    const Series *series;
    Ranking ranking = rank_waits(explainer, waits_for_lock, &series);
    for (size_t i = 0, shown = 0; i < ranking.count && shown < MOST_LOCKS; i++) {
        if (ranking.top[i].total) {
            LockWaits waits = take_lock(explainer, &ranking, i);
            shown += judge_lock(explainer, &waits, series);
        }
    }
    explainer->has_spoken |= has_finding(explainer, "deadlock");
    if (explainer->has_spoken || series_of(explainer, KIND_WALL) ||
        explainer->profile->summary.kind_ledgers.of[KIND_LOCK].is_enabled) {
        return;
    }
    if (has_jdk_events(explainer)) {
        cannot_judge_waits(explainer);
    } else if (!series_of(explainer, KIND_LOCK)) {
        cannot_judge(explainer, "It has no waits for locks. Record with --lock.");
    }
}

void judge_native_locks(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_NATIVE_LOCK);
    Ranking ranking = rank_methods(explainer, (RankingQuery){.series = series});
    Severity severity = grade_waiting(explainer, ranking.top->total);
    if (severity != SEVERITY_FINE) {
        Finding *finding = finding_add(explainer, severity, "Threads queue for a native lock%s",
                                       in_method(explainer, ranking.top->method).text);
        finding_cost_time(explainer, finding, ranking.top->total, "of waiting");
        finding_blame(explainer, finding, ranking.top, series);
        finding_add_evidence(finding, "That is %s of all waiting for native locks.",
                             share_text(ranking.top->total, ranking.total).text);
        finding->advice = "Call this native code from fewer threads, or give each thread its own instance.";
    }
}
