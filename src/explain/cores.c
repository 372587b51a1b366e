/* Threads that were ready to run and could not: because of a quota, of other processes, or of each other. */
#include "explain/slow_routes.h"

void judge_throttling(Explainer *explainer) {
    ThrottlingReading sum = pauses_sum_throttling(&explainer->profile->pauses);
    Severity severity = grade(sum.throttled_time, explainer->duration, (Threshold){100 * MILLISECOND, 1},
                              (Threshold){sum.throttled_periods >= sum.periods / 4 ? SECOND : UINT64_MAX, 10});
    if ((severity = slow_routes_grade(explainer, severity, ROUTE_THROTTLED, 0)) == SEVERITY_FINE) {
        return;
    }
    Finding *finding = finding_add(explainer, severity, "The container's CPU quota holds the JVM back");
    finding_cost_time(explainer, finding, sum.throttled_time, "of throttling");
    finding_add_evidence(finding, "The quota was used up in %s of its periods.",
                         share_text(sum.throttled_periods, sum.periods).text);
    slow_routes_report(explainer, finding, ROUTE_THROTTLED, 0);
    finding->view.chart = "cpu";
    finding->advice = "Raise the CPU limit, or remove it and keep the request. Fewer busy threads, as with "
                      "-XX:ActiveProcessorCount, use the quota up less abruptly.";
}

/* By wall-clock samples, the time that threads were ready to run, less the time that they ran. A thread in a
 * native method counts as running in other writers' samples, so only ours will do. */
static uint64_t time_without_core(const Explainer *explainer) {
    const Series *wall = series_of(explainer, KIND_WALL);
    const Summary *summary = &explainer->profile->summary;
    if (!wall || !summary->interval || !summary->kind_ledgers.of[KIND_WALL].is_enabled) {
        return 0;
    }
    double ready = (double)wall->running / (double)wall->sum.count * (double)wall->sum.total;
    return whole_number(ready - (double)summary->cpu_ledger.process);
}

/* Means over the readings, as parts of all the machine's cores. */
typedef struct {
    size_t count, crowded; /* readings; and those with a full machine, of which others took a fifth or more */
    double others, jvm;    /* in the crowded ones */
} MachineLoad;

static MachineLoad machine_load(const Explainer *explainer) {
    Events loads = events_of(explainer, "jdk.CPULoad");
    MachineLoad load = {.count = loads.count};
    for (size_t i = 0; i < loads.count; i++) {
        double jvm = events_number(loads, i, "jvmUser") + events_number(loads, i, "jvmSystem");
        double machine = events_number(loads, i, "machineTotal");
        if (machine >= 0.8 && machine <= 1.01 && jvm >= 0 && machine - jvm >= 0.2) {
            load.crowded++;
            load.others += machine - jvm;
            load.jvm += jvm;
        }
    }
    load.others /= (double)MAX(load.crowded, 1);
    load.jvm /= (double)MAX(load.crowded, 1);
    return load;
}

static bool others_take_most(MachineLoad load) {
    return load.others > load.jvm && load.crowded > load.count / 2;
}

static QuantityText fraction_text(double fraction) {
    return share_text(whole_number(fraction * 1000), 1000);
}

/* It is the machine's state and not the program's, so it is a problem only if it has made requests slow. */
void judge_competing_processes(Explainer *explainer) {
    MachineLoad load = machine_load(explainer);
    if (load.count < 2) {
        cannot_judge(explainer, "It has too few readings of the machine's load. They come once a second.");
        return;
    }
    if (load.crowded < 2 || (load.crowded < load.count / 20 && load.crowded < 30)) {
        return;
    }
    bool is_main_cause = others_take_most(load);
    Finding *finding = finding_add(
        explainer, is_main_cause ? slow_routes_grade(explainer, SEVERITY_HINT, ROUTE_CORES, 0) : SEVERITY_HINT,
        "Other processes take %s of a machine that is full", fraction_text(load.others).text);
    double crowded_time = (double)explainer->duration * (double)load.crowded / (double)load.count;
    /* With fair shares, a busy thread loses as much of that time as the others take of the machine. */
    finding_cost_estimate(explainer, finding, whole_number(crowded_time * MIN(load.others, load.jvm)),
                          "of delay");
    finding_add_evidence(finding, "The machine was at least 80%% busy for %s, and then this JVM had %s of it.",
                         time_text(whole_number(crowded_time)).text, fraction_text(load.jvm).text);
    uint64_t waited = time_without_core(explainer);
    if (waited >= SECOND) {
        finding_add_evidence(finding, "In all, its threads waited for a core for %s.", time_text(waited).text);
    }
    if (is_main_cause) {
        slow_routes_report(explainer, finding, ROUTE_CORES, 0);
    }
    finding->view.chart = "cpu";
    finding->advice = "See what else runs there, as with top, and move it or reserve cores for this JVM. "
                      "Until then, times in this recording are longer than they need be.";
}

/* The application's method that had most CPU samples while the slowest of those requests ran. */
static MethodSum find_busiest_meanwhile(Explainer *explainer, TimeRange range) {
    const Buffer *samples = &explainer->profile->requests.timed_samples;
    Table counts = {0};
    MethodSum busiest = {0};
    uint64_t all = 0;
    for (size_t i = 0; i < BUFFER_COUNT(samples, TimedSample); i++) {
        const TimedSample *sample = BUFFER_ITEMS(samples, TimedSample) + i;
        if (sample->source != SOURCE_CPU || sample->range.end < range.start || sample->range.end > range.end) {
            continue;
        }
        StackBlame blame = blame_of(explainer, sample->stack);
        uint64_t count = table_get(&counts, blame.method) + 1;
        explainer->result->failed |= !table_put(&counts, blame.method, count);
        busiest = blame.is_own && count > busiest.samples
                      ? (MethodSum){blame.method, .samples = count, .stack = sample->stack}
                      : busiest;
        all++;
    }
    table_free(&counts);
    return busiest.samples >= MAX(all / 2, 3) ? busiest : (MethodSum){0};
}

void judge_cores(Explainer *explainer) {
    const SlowRoute *route = slow_route_with(explainer, ROUTE_CORES, 0);
    uint64_t waited = time_without_core(explainer), process = explainer->profile->summary.cpu_ledger.process;
    bool is_much = reaches(waited, process, (Threshold){SECOND, 100}) && waited >= explainer->duration;
    if (!route && (!is_much || others_take_most(machine_load(explainer)) ||
                   pauses_sum_throttling(&explainer->profile->pauses).throttled_time > waited / 4)) {
        return;
    }
    MethodSum busiest = route ? find_busiest_meanwhile(explainer, route->slowest) : (MethodSum){0};
    Finding *finding =
        finding_add(explainer, route ? route->severity : SEVERITY_HINT, "%s wait for a core%s%s%s",
                    route ? "Requests" : "Threads", busiest.method ? " while " : "",
                    short_name_of(explainer, busiest.method).text, busiest.method ? " runs" : "");
    uint64_t cost = route ? 0 : waited;
    FOR_EACH_SLOW_ROUTE(each, explainer) {
        cost += each->kind == ROUTE_CORES && !each->is_reported ? each->cost : 0;
    }
    finding_cost_time(explainer, finding, cost, route ? "of requests' time" : "of waiting");
    if (route) {
        finding_blame(explainer, finding, busiest.method ? &busiest : &route->culprit,
                      series_of(explainer, busiest.method ? KIND_CPU : KIND_WALL));
        finding_add_evidence(finding, "They were ready to run%s, and all cores were taken.",
                             in_method(explainer, route->culprit.method).text);
    } else {
        finding_add_evidence(finding, "Threads were ready to run for %s, and ran for %s.",
                             time_text(waited + process).text, time_text(process).text);
    }
    slow_routes_report(explainer, finding, ROUTE_CORES, 0);
    finding->view.chart = "cpu";
    finding->advice = "Run no more busy threads than there are cores: give heavy work a small pool of its "
                      "own. Or give the JVM more cores.";
}
