/* Exceptions that are thrown so often that they must be part of normal work. */
#include "explain/frames.h"

enum { MOST_SITES = 2, STORM_A_SECOND = 1000, MANY_A_SECOND = 100, STORM = 10000, MANY = 1000 };

static const char advice[] = "Filling in a stack trace costs microseconds, and more in a deep stack. Test for "
                             "this case before it throws, or return a value in place of the exception.";
/* The JDK and frameworks try one place after another as they start. */
static const char probing[] = "java.lang.ClassNotFoundException java.lang.NoSuchMethod java.lang.NoSuchField ";

static Severity grade_count(const Explainer *explainer, uint64_t count) {
    uint64_t rate = per_second(explainer, count);
    return count >= STORM && rate >= STORM_A_SECOND ? SEVERITY_PROBLEM
           : count >= MANY && rate >= MANY_A_SECOND ? SEVERITY_HINT
                                                    : SEVERITY_FINE;
}

static bool is_thrown_by(Explainer *explainer, uint32_t stack, const void *method) {
    return is_blamed(explainer, stack, method) && makes_exception(explainer, stack, NULL);
}

static void set_cost(Explainer *explainer, Finding *finding, uint64_t cpu_time, uint64_t count) {
    /* What a stack of 50 frames takes, at the least. It only ranks the finding. */
    const uint64_t usual_cost = 2 * MICROSECOND;
    if (cpu_time) {
        finding_cost_cpu(explainer, finding, cpu_time);
    } else {
        finding_cost_estimate(explainer, finding, MIN(count, UINT64_C(1) << 48) * usual_cost, "of CPU time");
    }
    finding->advice = advice;
}

/* The JDK counts exceptions each second, even if it records none. Returns the sum. */
static uint64_t count_by_statistics(Explainer *explainer, uint64_t *peak_rate) {
    Buffer points = {0};
    events_points(events_of(explainer, "jdk.ExceptionStatistics"), "throwables", &points);
    const EventPoint *all = BUFFER_ITEMS(&points, EventPoint);
    double count = 0;
    for (size_t i = 1; i < BUFFER_COUNT(&points, EventPoint); i++) {
        double more = MAX(all[i].value - all[i - 1].value, 0);
        count += more;
        *peak_rate =
            MAX(*peak_rate, whole_number(more * SECOND / (double)MAX(all[i].time - all[i - 1].time, SECOND)));
    }
    explainer->result->failed |= points.failed;
    buffer_free(&points);
    return whole_number(count);
}

static void judge_sites(Explainer *explainer, const Series *series, bool has_all) {
    Ranking ranking = rank_methods(explainer, (RankingQuery){series, .by_label = true});
    /* From JDK 25, the JDK records only so many in a second. That flattens a storm, so the count is given to a
     * method only if it has nearly all of those. */
    uint64_t counted = has_all ? count_by_statistics(explainer, &(uint64_t){0}) : 0;
    if (counted > 2 * ranking.total) {
        ranking.count = ranking.count && ranking.top->total >= ranking.total / 10 * 9;
        ranking.top->total += counted - ranking.total;
        ranking.total = counted;
    }
    for (const MethodSum *sum = ranking.top; sum < ranking.top + MIN(ranking.count, MOST_SITES); sum++) {
        Severity severity = grade_count(explainer, sum->total);
        if (severity == SEVERITY_FINE) {
            continue;
        }
        bool is_start = name_begins_with_any(profile_string(explainer->profile, sum->label), probing) &&
                        sum->total < 10 * STORM;
        Finding *finding = finding_add(
            explainer, is_start ? SEVERITY_HINT : severity, "%s is thrown %s times a second%s",
            short_name_of(explainer, sum->label).text, quantity_grouped(per_second(explainer, sum->total)).text,
            in_method(explainer, sum->method).text);
        RankingQuery cost = {explainer->result->cpu, is_thrown_by, .context = &sum->method};
        set_cost(explainer, finding, rank_methods(explainer, cost).total, sum->total);
        finding_blame(explainer, finding, sum, series);
        finding_add_evidence(finding, "That is %s of all %s exceptions.",
                             share_text(sum->total, ranking.total).text, quantity_grouped(ranking.total).text);
        if (sum->callee) {
            finding_add_evidence(finding, "They come from the call of %s.",
                                 name_of(explainer, sum->callee).text);
        }
    }
}

/* Without their own events, exceptions still show in the samples of CPU time and of allocation. */
static void judge_by_samples(Explainer *explainer) {
    const Series *series = explainer->result->cpu;
    Ranking ranking = rank_methods(explainer, (RankingQuery){series, .test = makes_exception});
    uint64_t peak = 0, count = count_by_statistics(explainer, &peak), cpu_time = ranking.total;
    Severity severity =
        MIN(grade_count(explainer, count), grade(ranking.top->total, explainer->java_cpu,
                                                 (Threshold){200 * MILLISECOND, 5}, (Threshold){SECOND, 20}));
    if ((severity = peak >= 5 * STORM_A_SECOND ? MIN(severity, SEVERITY_HINT) : severity) == SEVERITY_FINE) {
        return;
    }
    if (ranking.samples < 5) {
        series = series_of(explainer, KIND_ALLOC);
        ranking = rank_methods(explainer, (RankingQuery){series, .test = makes_exception});
        cpu_time = 0;
    }
    MethodSum sum = ranking.top->total >= ranking.total / 2 ? *ranking.top : (MethodSum){0};
    Finding *finding = finding_add(explainer, severity, "Exceptions are thrown very often%s",
                                   in_method(explainer, sum.method).text);
    set_cost(explainer, finding, cpu_time, count);
    finding_blame(explainer, finding, &sum, series);
    if (count) {
        finding_add_evidence(finding, "The JVM counted %s, and up to %s in a second.",
                             quantity_grouped(count).text, quantity_grouped(peak).text);
    }
    if (sum.callee) {
        finding_add_evidence(finding, "They come from the call of %s.", name_of(explainer, sum.callee).text);
    }
    finding_add_evidence(finding, "Record with jplumb's --exceptions for their classes and numbers.");
}

void judge_exceptions(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_EXCEPTIONS);
    bool is_counted = explainer->profile->summary.kind_ledgers.of[KIND_EXCEPTIONS].is_enabled;
    bool has_all = series && series_is_from(series, "jdk.JavaExceptionThrow"); /* and not only errors */
    judge_sites(explainer, series, has_all);
    if (!explainer->has_spoken && !is_counted) {
        judge_by_samples(explainer);
    }
    if (!explainer->has_spoken && !is_counted && !has_all &&
        events_of(explainer, "jdk.ExceptionStatistics").count < 2) {
        cannot_judge(explainer, "It does not count them. Record with --exceptions.");
    }
}
