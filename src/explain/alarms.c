/* Events of the JDK's that mean trouble whenever they occur. Each is a row, and needs a query in explain.c. */
#include "explain/rule.h"

static const char more_heap[] = "The heap filled faster than the collector could free it. Raise -Xmx, or "
                                "allocate less.";

static const struct {
    const char *rule, *event;
    Severity severity;
    const char *title, *advice;
} rows[] = {
    {"metaspace_full", "jdk.MetaspaceOOM", SEVERITY_PROBLEM, "The metaspace has run out",
     "Raise -XX:MaxMetaspaceSize, or look for class loaders that are made again and again."},
    {"gc_stall", "jdk.ZAllocationStall", SEVERITY_PROBLEM, "Threads wait for ZGC to free memory", more_heap},
    {"gc_stall", "jdk.ConcurrentModeFailure", SEVERITY_PROBLEM,
     "A concurrent collection did not finish in time", more_heap},
    {"gc_stall", "jdk.EvacuationFailed", SEVERITY_HINT, "G1 found no room for the surviving objects",
     more_heap},
    {"gc_stall", "jdk.PromotionFailed", SEVERITY_HINT,
     "The old generation had no room for the surviving objects", more_heap},
    {"virtual_thread_failure", "jdk.VirtualThreadSubmitFailed", SEVERITY_PROBLEM,
     "Virtual threads could not be scheduled", "Their scheduler has been shut down, or memory has run out."},
};

/* By the events' time, and then by their number. Also adds up the time of all. */
static MethodSum find_worst_method(Explainer *explainer, Events events, uint64_t *total) {
    Table weights = {0};
    MethodSum worst = {0};
    for (size_t i = 0; i < events.count; i++) {
        uint32_t stack = event_table_row(events.table, i).stack;
        StackBlame blame = blame_of(explainer, stack);
        uint64_t weight = table_get(&weights, blame.method) + events_length(events, i) + 1;
        explainer->result->failed |= !table_put(&weights, blame.method, weight);
        worst = blame.has_java && weight > worst.total
                    ? (MethodSum){blame.method, .total = weight, .stack = stack}
                    : worst;
        *total += events_length(events, i);
    }
    table_free(&weights);
    return worst;
}

void judge_alarms(Explainer *explainer) {
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        Events events = events_of(explainer, rows[row].event);
        if (!events.count) {
            continue;
        }
        uint64_t total = 0;
        MethodSum sum = find_worst_method(explainer, events, &total);
        bool is_brief = total && total < 100 * MILLISECOND;
        Finding *finding = finding_add(explainer, is_brief ? SEVERITY_HINT : rows[row].severity, "%s%s",
                                       rows[row].title, in_method(explainer, sum.method).text);
        finding->rule = rows[row].rule;
        finding->advice = rows[row].advice;
        finding->view.chart = "heap";
        finding_blame(explainer, finding, &sum, NULL);
        if (total) {
            finding_cost_time(explainer, finding, total, "of waiting");
        } else {
            message_set(&finding->cost, "%s time%s", quantity_grouped(events.count).text, plural(events.count));
        }
        finding_add_evidence(finding, "The JVM wrote %s %s event%s.", quantity_grouped(events.count).text,
                             rows[row].event, plural(events.count));
    }
}
