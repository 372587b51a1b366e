/* Trouble with the JIT compilers: code that stays interpreted or keeps being thrown away, and warming up. */
#include "explain/rule.h"

enum { MANY_DEOPTIMIZATIONS = 100 };

static const char compiler_threads[] = "C1~Compiler C2~Compiler JVMCI ";
static const char deoptimization[] = "Deoptimization:: ";

/* What an interpreted method calls in the JVM or in a library would take as long from compiled code. */
static bool is_interpreting(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return frame_at(explainer, stack, 0)->type == FRAME_TYPE_INTERPRETED;
}

/* Collapsed stacks and some writers give all Java frames one type. */
static bool knows_frame_types(const Explainer *explainer) {
    const Profile *profile = explainer->profile;
    bool knows = profile->summary.interval || has_jdk_events(explainer);
    for (uint32_t number = 1; !knows && number <= interner_count(&profile->sites); number++) {
        knows = profile_site(profile, number)->type == FRAME_TYPE_INLINED;
    }
    return knows;
}

static bool is_interpreting_itself(Explainer *explainer, uint32_t stack, const void *unused) {
    return is_interpreting(explainer, stack, unused) && blame_of(explainer, stack).depth == 0;
}

/* Only the JDK's recorder says whether the code cache has filled. */
static void judge_much_interpreting(Explainer *explainer, uint64_t time) {
    if (!explainer->has_spoken && reaches(time, explainer->java_cpu, (Threshold){SECOND, 25})) {
        Finding *finding =
            finding_add(explainer, SEVERITY_HINT, "The interpreter takes %s of Java code's CPU time",
                        share_text(time, explainer->java_cpu).text);
        finding_cost_cpu(explainer, finding, time);
        finding_add_evidence(finding, "No one method stands out there.");
        finding->view.chart = "cpu";
        finding->advice = "That is normal in a JVM's first seconds. Later, look for \"CodeCache is full\" in "
                          "its output, and raise -XX:ReservedCodeCacheSize.";
    }
}

/* A JVM that has just started interprets much, but it compiles meanwhile, and no one method stays behind. */
static void judge_interpreter(Explainer *explainer, uint64_t compiling) {
    const Series *cpu = explainer->result->cpu;
    uint64_t all = rank_methods(explainer, (RankingQuery){cpu, .test = is_interpreting}).total;
    Ranking ranking = rank_methods(explainer, (RankingQuery){cpu, .test = is_interpreting_itself});
    bool is_off = reaches(all, explainer->java_cpu, (Threshold){SECOND, 70}) && compiling < all / 10 &&
                  explainer->profile->summary.interval;
    if (!is_off && !reaches(ranking.top->total, explainer->java_cpu, (Threshold){SECOND, 25})) {
        judge_much_interpreting(explainer, all);
        return;
    }
    bool is_one = ranking.top->total >= all / 2;
    Finding *finding =
        finding_add(explainer, SEVERITY_PROBLEM, "%s is not compiled, and runs in the interpreter",
                    is_one ? short_name_of(explainer, ranking.top->method).text : "Java code");
    finding_cost_cpu(explainer, finding, is_one ? ranking.top->total : all);
    finding_blame(explainer, finding, ranking.top, cpu);
    finding_add_evidence(finding,
                         "The interpreter has %s of Java code's CPU time, and is 10 to 50 times slower.",
                         share_text(all, explainer->java_cpu).text);
    finding->advice = "The JVM compiles no method of over 8,000 bytes of bytecode, so split a huge one. Else "
                      "look for -Xint or CompileCommand among the flags, a debugger, or a full code cache.";
}

static void judge_code_cache(Explainer *explainer) {
    Events statistics = events_of(explainer, "jdk.CodeCacheStatistics");
    uint64_t times = events_of(explainer, "jdk.CodeCacheFull").count;
    for (size_t i = 0; i < statistics.count; i++) {
        times = MAX(times, whole_number(events_number(statistics, i, "fullCount")));
    }
    if (times) {
        Finding *finding = finding_add(explainer, SEVERITY_PROBLEM, "The code cache has been full");
        uint64_t time =
            rank_methods(explainer, (RankingQuery){explainer->result->cpu, .test = is_interpreting}).total;
        finding_cost_time(explainer, finding, time, "in the interpreter");
        finding_add_evidence(finding, "That happened %s time%s, and the JVM then stops compiling.",
                             quantity_grouped(times).text, plural(times));
        finding->view.chart = "cpu";
        finding->advice = "Raise -XX:ReservedCodeCacheSize.";
    }
}

/* The JDK's events give the count, and CPU samples of the JVM's own code give the cost. */
static void judge_deoptimization(Explainer *explainer) {
    Events events = events_of(explainer, "jdk.Deoptimization");
    Table counts = {0};
    uint32_t method = 0;
    size_t last_row = 0;
    for (size_t i = 0; i < events.count; i++) {
        uint32_t name = events_string(events, i, "method");
        explainer->result->failed |= !table_put(&counts, name, table_get(&counts, name) + 1);
        if (table_get(&counts, name) >= table_get(&counts, method)) {
            method = name;
            last_row = i;
        }
    }
    uint64_t count = table_get(&counts, method);
    table_free(&counts);
    const Series *cpu = explainer->result->cpu;
    Ranking ranking = rank_methods(explainer, (RankingQuery){cpu, has_frame, .context = deoptimization});
    Severity severity = grade(ranking.top->total, explainer->java_cpu, (Threshold){200 * MILLISECOND, 5},
                              (Threshold){SECOND, 25});
    bool is_counted = count >= MANY_DEOPTIMIZATIONS && per_second(explainer, count) >= 1;
    if (severity == SEVERITY_FINE && !is_counted) {
        return;
    }
    MethodSum sum = severity == SEVERITY_FINE ? (MethodSum){.method = method} : *ranking.top;
    Finding *finding =
        finding_add(explainer, MIN(severity, SEVERITY_HINT), "Compiled code is deoptimized again and again%s",
                    in_method(explainer, sum.method).text);
    finding_blame(explainer, finding, &sum, cpu);
    if (sum.total) {
        finding_cost_cpu(explainer, finding, sum.total);
        finding_add_evidence(finding, "%s samples are in the JVM's code for that.",
                             quantity_grouped(sum.samples).text);
    } else {
        message_set(&finding->cost, "%s deoptimizations", quantity_grouped(count).text);
    }
    if (is_counted) {
        finding_add_evidence(finding, "%s was deoptimized %s times, last for the reason %s.",
                             name_of(explainer, method).text, quantity_grouped(count).text,
                             name_of_text(events_text(events, last_row, "reason")).text);
    }
    finding->view.chart = "cpu";
    finding->advice = "The compiler keeps assuming something that turns out false. Move the rare case into a "
                      "method of its own, and try a newer JDK.";
}

void judge_compilers(Explainer *explainer) {
    uint64_t compiling = cpu_of_threads(explainer, compiler_threads), all = explainer->result->cpu_total;
    bool can_tell = has_enough_cpu_samples(explainer) && knows_frame_types(explainer);
    judge_code_cache(explainer);
    judge_deoptimization(explainer);
    if (can_tell) {
        judge_interpreter(explainer, compiling);
    }
    if (reaches(compiling, all, (Threshold){500 * MILLISECOND, 25})) {
        Finding *finding = finding_add(explainer, SEVERITY_HINT,
                                       "The JVM is still warming up: compiling takes %s of the CPU time",
                                       share_text(compiling, all).text);
        finding->rule = "warm_up";
        finding_cost_cpu(explainer, finding, compiling);
        finding_add_evidence(finding,
                             "Java code is slower until it is compiled, so this is not its steady state.");
        finding->view.chart = "cpu";
        finding->advice = "For a service, record again after some minutes of load. A short program can start "
                          "faster with -XX:TieredStopAtLevel=1 and a class data archive.";
    }
    if (!explainer->has_spoken && !can_tell) {
        cannot_judge(explainer, has_enough_cpu_samples(explainer)
                                    ? "Its frames don't say whether they were compiled."
                                    : too_few_cpu_samples);
    }
}
