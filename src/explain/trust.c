/* How far the recording can be trusted. */
#include <stdarg.h>
#include <stdio.h>

#include "explain/rule.h"

enum { FEW_SAMPLES = 100 };

PRINTF_LIKE(3) static void note(Explainer *explainer, TrustLevel level, const char *sentence, ...) {
    Trust *trust = &explainer->result->trust;
    Message *message = buffer_extend(&trust->notes, sizeof *message);
    trust->level = MAX(trust->level, level);
    if (message) {
        va_list arguments;
        va_start(arguments, sentence);
        vsnprintf(message->text, sizeof message->text, sentence, arguments);
        va_end(arguments);
    }
}

static bool is_truncated(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    const Site *outermost =
        frame_at(explainer, stack, (int)numbers_in(&explainer->profile->stacks, stack).count - 1);
    return text_is(profile_string(explainer->profile, outermost->name), "[truncated]");
}

static bool has_lost_own_code(Explainer *explainer, uint32_t stack, const void *unused) {
    return is_truncated(explainer, stack, unused) && !blame_of(explainer, stack).is_own;
}

/* The kind of sample that has the largest share of them. */
static void note_truncation(Explainer *explainer) {
    const Series *worst = NULL;
    double most = 0;
    FOR_EACH_KIND(kind) {
        const Series *series = kind_table[kind].derived_from ? NULL : series_of(explainer, kind);
        double share =
            series ? (double)rank_methods(explainer, (RankingQuery){series, .test = is_truncated}).samples /
                         (double)series->sum.count
                   : 0;
        bool is_cpu_worst = worst == explainer->result->cpu && most >= 0.05;
        if (share > most && !is_cpu_worst) {
            worst = series;
            most = share;
        }
    }
    if (worst) {
        bool is_by_jdk = has_jdk_events(explainer) && !explainer->profile->summary.interval;
        uint64_t unblamed = rank_methods(explainer, (RankingQuery){worst, .test = has_lost_own_code}).samples;
        note(explainer,
             unblamed >= worst->sum.count / 3 + 1 ? TRUST_LOW
             : most >= 0.05                       ? TRUST_FAIR
                                                  : TRUST_HIGH,
             "%s of the stacks (%s) are truncated, so their outer frames are missing, and your own code may be "
             "among those. %s",
             share_text(whole_number(most * 1000 + 0.5), 1000).text, series_title(worst),
             is_by_jdk ? "Start the JVM with -XX:FlightRecorderOptions:stackdepth=512, or record with jplumb."
                       : "Raise jstackdepth.");
    }
}

static void note_coverage(Explainer *explainer) {
    const Summary *summary = &explainer->profile->summary;
    const Series *cpu = explainer->result->cpu;
    if (summary->interval) {
        uint64_t process = summary->cpu_ledger.process, recorded = MIN(summary->cpu_ledger.recorded, process);
        bool is_half = process >= SECOND && recorded < process / 2;
        note(explainer, is_half ? TRUST_LOW : TRUST_HIGH, "The samples cover %s of the process's CPU time.",
             share_text(recorded, process).text);
    } else if (cpu && has_jdk_events(explainer) && series_is_from(cpu, "jdk.ExecutionSample")) {
        note(explainer, TRUST_FAIR,
             "The JDK samples only Java code, and only a few threads at a time, so CPU times are lower bounds. "
             "Without -XX:+DebugNonSafepoints it can blame the caller of an inlined method.");
    } else if (cpu) {
        note(explainer, TRUST_FAIR,
             "There is no ledger, so it is unknown how much of the CPU time the samples cover.");
    }
    if (cpu && cpu->sum.count < FEW_SAMPLES) {
        note(explainer, cpu->sum.count < FEW_SAMPLES / 5 ? TRUST_LOW : TRUST_FAIR,
             "It has only %s CPU sample%s, so shares are rough.", quantity_grouped(cpu->sum.count).text,
             plural(cpu->sum.count));
    }
}

static void note_doubts(Explainer *explainer) {
    uint64_t counts[MARK_COUNT] = {0};
    uint64_t marked = explainer->result->cpu ? series_count_marks(explainer->result->cpu, counts) : 0;
    uint64_t doubtful = counts[MARK_COARSE] + counts[MARK_SUSPECT];
    if (doubtful && doubtful >= marked / 20) {
        note(explainer, doubtful >= marked / 5 ? TRUST_FAIR : TRUST_HIGH,
             "%s of the CPU samples may belong to a method that was inlined into the one shown; `jplumb info` "
             "says why.",
             share_text(doubtful, marked).text);
    }
}

void trust_find(Explainer *explainer) {
    const Warnings *warnings = &explainer->profile->warnings;
    note_coverage(explainer);
    note_truncation(explainer);
    note_doubts(explainer);
    for (uint32_t i = 1; i <= interner_count(warnings); i++) {
        Text warning = interner_get(warnings, i);
        /* That is a finding, and no fault of the recording. */
        if (!text_contains(warning, "threads are deadlocked")) {
            note(explainer, TRUST_FAIR, "Warning: %.*s.", (int)MIN(warning.size, 1000), warning.data);
        }
    }
}
