/* Deadlocks, from our own events or from the thread dumps in the JDK's recordings. */
#include "analysis/deadlocks.h"

#include "explain/rule.h"

enum { MOST_CYCLES = 4 };

static const char advice[] = "These threads will never go on. Take the locks in the same order everywhere, or "
                             "take the second with tryLock and a timeout.";

static void report_cycle(Explainer *explainer, const DeadlockEdge *first, size_t count) {
    MethodSum sum = {blame_of(explainer, first->waiter.stack).method, .stack = first->waiter.stack};
    Finding *finding = finding_add(explainer, SEVERITY_PROBLEM, "%zu threads are deadlocked%s", count,
                                   in_method(explainer, sum.method).text);
    uint64_t waited = 0;
    for (const DeadlockEdge *edge = first; edge < first + count; edge++) {
        const DeadlockedThread *waiter = &edge->waiter;
        waited += waiter->last_seen - waiter->since;
        finding_add_evidence(finding, "%s waits%s for a %s, which %s holds.",
                             name_of(explainer, profile_thread(explainer->profile, waiter->thread).name).text,
                             in_method(explainer, blame_of(explainer, waiter->stack).method).text,
                             name_of(explainer, waiter->lock).text,
                             name_of(explainer, profile_thread(explainer->profile, edge->holder).name).text);
    }
    finding_cost_time(explainer, finding, waited, "of waiting");
    finding_blame(explainer, finding, &sum, series_of(explainer, KIND_LOCK));
    finding->advice = advice;
}

static Text take_line(Text *text) {
    const char *end = memchr(text->data, '\n', text->size);
    Text line = {text->data, end ? (size_t)(end - text->data) : text->size};
    *text = text_after(*text, line.size + (end != NULL));
    return line;
}

/* After the cycle, the dump has each thread's name in quotes and then its frames, as in "\tat a.B.c(B.java:1)".
 */
static void report_dump(Explainer *explainer, Events dumps, size_t row) {
    static const char jdk_frames[] = "java. jdk. sun. ";
    Finding *finding = finding_add(explainer, SEVERITY_PROBLEM, "Threads are deadlocked");
    Text dump = events_text(dumps, row, "result"), thread = {"", 0};
    uint64_t count = 0;
    while (dump.size) {
        Text line = take_line(&dump);
        const char *bracket = memchr(line.data, '(', line.size);
        if (text_starts_with(line, "\"") && text_ends_with(line, "\":") && line.size >= 3) {
            thread = (Text){line.data + 1, line.size - 3};
        } else if (thread.size && bracket && text_starts_with(line, "\tat ") &&
                   !name_begins_with_any(text_after(line, 4), jdk_frames)) {
            Name method = name_of_text((Text){line.data + 4, (size_t)(bracket - line.data) - 4});
            finding->method = count++ ? finding->method : method;
            finding_add_evidence(finding, "%s waits in %s.", name_of_text(thread).text,
                                 name_shorten(method).text);
            thread.size = 0;
        }
    }
    if (count) {
        message_set(&finding->title, "Threads are deadlocked in %s", name_shorten(finding->method).text);
    }
    message_set(&finding->cost, "%s threads that never go on", quantity_grouped(MAX(count, 2)).text);
    finding_add_evidence(finding,
                         "The JVM found this in a thread dump; `jplumb events FILE ThreadDump` has it.");
    finding->share = (double)MAX(count, 2); /* the dump does not say since when */
    finding->advice = advice;
}

void judge_deadlocks(Explainer *explainer) {
    Buffer memory = {0};
    deadlocks_find(explainer->profile, &memory);
    const DeadlockEdge *edges = BUFFER_ITEMS(&memory, DeadlockEdge);
    size_t count = BUFFER_COUNT(&memory, DeadlockEdge);
    for (size_t first = 0, end, cycles = 0; first < count && cycles < MOST_CYCLES; first = end, cycles++) {
        for (end = first + 1; end < count && !edges[end].begins_cycle;) {
            end++;
        }
        report_cycle(explainer, edges + first, end - first);
    }
    explainer->result->failed |= memory.failed;
    buffer_free(&memory);
    Events dumps = events_of(explainer, "jdk.ThreadDump");
    for (size_t row = 0; !explainer->has_spoken && row < dumps.count; row++) {
        if (events_string(dumps, row, "result")) {
            report_dump(explainer, dumps, row);
        }
    }
    if (!explainer->has_spoken && !dumps.count &&
        !explainer->profile->summary.kind_ledgers.of[KIND_LOCK].is_enabled) {
        cannot_judge(explainer, "It does not follow waits that never end. Record with jplumb's --lock.");
    }
}
