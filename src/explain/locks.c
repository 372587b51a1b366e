/* Waits for Java's locks and for native ones, and virtual threads that wait without leaving their carrier. */
#include "explain/frames.h"
#include "explain/slow_routes.h"
#include "profile/idleness.h"

enum { MOST_LOCKS = 3 };

static const char monitors[] = "ObjectMonitor::enter ObjectMonitor::EnterI ObjectSynchronizer::enter ";
static const char parked_locks[] =
    "java.util.concurrent.locks.ReentrantLock.lock java.util.concurrent.locks.ReentrantLock.tryLock "
    "java.util.concurrent.locks.ReentrantReadWriteLock$ReadLock. "
    "java.util.concurrent.locks.ReentrantReadWriteLock$WriteLock. java.util.concurrent.locks.StampedLock. ";
static const char class_loading[] = "java.lang.ClassLoader.loadClass java.lang.Class.forName ";
static const char pinned_parks[] = "java.lang.VirtualThread.parkOnCarrierThread ";

/* The JDK records all parking, and most of that is for work to arrive. */
static bool waits_for_lock(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    bool is_recorded_wait = frame_at(explainer, stack, 0)->type == FRAME_TYPE_LABEL;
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
        grade(time, explainer->duration, (Threshold){200 * MILLISECOND, 5}, (Threshold){SECOND, 50});
    return severity == SEVERITY_PROBLEM && time < explainer->java_cpu / 2 ? SEVERITY_HINT : severity;
}

void judge_locks(Explainer *explainer) {
    const Series *series;
    Ranking ranking = rank_waits(explainer, waits_for_lock, &series);
    for (const MethodSum *sum = ranking.top; sum < ranking.top + MIN(ranking.count, MOST_LOCKS); sum++) {
        Severity severity = grade_waiting(explainer, sum->total);
        bool loads_class = has_callee(explainer, sum->stack, class_loading);
        severity = slow_routes_grade(explainer, loads_class ? MAX(severity, SEVERITY_HINT) : severity,
                                     ROUTE_LOCK, sum->method ? sum->method : UINT32_MAX);
        if (severity == SEVERITY_FINE || is_deadlocked_in(explainer, sum->method)) {
            continue;
        }
        Finding *finding = finding_add(explainer, severity, "Threads queue for a lock%s",
                                       in_method(explainer, sum->method).text);
        finding_cost_time(explainer, finding, sum->total, "of waiting");
        finding_blame(explainer, finding, sum, series);
        if (sum->label) {
            finding_add_evidence(finding, "The lock is a %s, and %s wait%s took %s on average.",
                                 name_of(explainer, sum->label).text, quantity_grouped(sum->samples).text,
                                 plural(sum->samples), time_text(sum->total / MAX(sum->samples, 1)).text);
        }
        if (sum->callee) {
            finding_add_evidence(finding, "They wait in the call of %s.", name_of(explainer, sum->callee).text);
        }
        describe_holder(explainer, sum, finding);
        slow_routes_report(explainer, finding, ROUTE_LOCK, sum->method ? sum->method : UINT32_MAX);
        finding->advice = loads_class ? "They wait for classes to be loaded. If that goes on after the start, "
                                        "look the class up once and keep it."
                                      : "Do less while the lock is held, above all no waiting and no I/O. Or "
                                        "split the lock, or use a concurrent collection.";
    }
    if (!explainer->has_spoken && !records_waits(explainer)) {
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
                             quantity_share(ranking.top->total, ranking.total).text);
        finding->advice = "Call this native code from fewer threads, or give each thread its own instance.";
    }
}

static bool is_pinned(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return has_frame(explainer, stack, pinned_parks);
}

void judge_pinning(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_PINNED);
    Ranking ranking = series ? rank_methods(explainer, (RankingQuery){.series = series})
                             : rank_waits(explainer, is_pinned, &series);
    Severity severity = grade(ranking.top->total, explainer->duration, (Threshold){100 * MILLISECOND, 1},
                              (Threshold){SECOND, 25});
    if (severity != SEVERITY_FINE) {
        MethodSum sum = *ranking.top;
        sum.method = method_behind_sleep(explainer, sum.stack);
        Finding *finding = finding_add(explainer, severity, "Virtual threads block while pinned%s",
                                       in_method(explainer, sum.method).text);
        finding_cost_time(explainer, finding, sum.total, "of carrier threads' time");
        finding_blame(explainer, finding, &sum, series);
        finding_add_evidence(finding,
                             "A pinned thread keeps its carrier, and there is one carrier for each core.");
        if (sum.callee) {
            finding_add_evidence(finding, "They block in the call of %s.", name_of(explainer, sum.callee).text);
        }
        finding->advice = "Use a ReentrantLock in place of synchronized around this call, or move to JDK 24 or "
                          "later. There only native frames and class initializers pin a thread.";
    }
}
