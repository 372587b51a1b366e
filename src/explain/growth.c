/* Counts in the JDK's periodic events that keep rising. Each is a row. */
#include "explain/rule.h"

static const struct {
    const char *rule, *event, *field;
    const char *less; /* a field to subtract, or NULL */
    const char *noun; /* NULL for bytes */
    Threshold gain;   /* beside the first level */
    uint64_t least_period;
    const char *title, *advice;
} rows[] = {
    {"class_leak",
     "jdk.ClassLoadingStatistics",
     "loadedClassCount",
     "unloadedClassCount",
     "classes",
     {1000, 5},
     30 * SECOND,
     "Classes are loaded all the time, and not unloaded",
     "That is normal while a program starts. If it goes on, look for code that makes class loaders, proxies or "
     "scripts again and again."},
    {"thread_leak",
     "jdk.JavaThreadStatistics",
     "activeCount",
     NULL,
     "threads",
     {200, 50},
     SECOND,
     "The number of threads keeps rising",
     "Look for an executor, a timer or a client that is made again and again, and never shut down."},
    {"thread_churn",
     "jdk.JavaThreadStatistics",
     "accumulatedCount",
     "activeCount",
     "threads",
     {2000, 0},
     SECOND,
     "Many threads are started and soon end",
     "Run these tasks in a pool, or in virtual threads."},
    {"direct_buffers",
     "jdk.DirectBufferStatistics",
     "memoryUsed",
     NULL,
     NULL,
     {64 * MEGABYTE, 25},
     SECOND,
     "Direct buffers keep growing",
     "A direct buffer is freed only after its object has been collected. Reuse them, or record with "
     "--nativemem to see where they come from."},
};

void judge_growth(Explainer *explainer) {
    if (has_jdk_events(explainer) && has_several_jvms(explainer)) {
        cannot_judge(explainer, several_jvms);
        return;
    }
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        Events events = events_of(explainer, rows[row].event);
        Buffer points = {0};
        for (size_t i = 0; i < events.count; i++) {
            double less = rows[row].less ? events_number(events, i, rows[row].less) : 0;
            buffer_append(&points,
                          &(EventPoint){event_table_row(events.table, i).time.start,
                                        events_number(events, i, rows[row].field) - less},
                          sizeof(EventPoint));
        }
        Trend rise = trend_of(explainer, &points);
        uint64_t gain = steady_gain(rise);
        /* Over a long recording, a slow rise reaches any amount. */
        if (rise.period < rows[row].least_period || !reaches(gain, rise.first, rows[row].gain) ||
            per_minute(gain, rise.period) < rows[row].gain.amount / 10) {
            continue;
        }
        Finding *finding = finding_add(explainer, SEVERITY_HINT, "%s", rows[row].title);
        finding->rule = rows[row].rule;
        finding->advice = rows[row].advice;
        finding->view.chart = "resident";
        if (rows[row].noun) {
            message_set(&finding->cost, "%s more %s", quantity_grouped(gain).text, rows[row].noun);
        } else {
            finding_cost_bytes(finding, gain, explainer->profile->summary.most_resident, "more");
        }
        finding_add_evidence(finding, "It rose in each quarter of %s, by the JVM's own count.",
                             time_text(rise.period).text);
    }
}
