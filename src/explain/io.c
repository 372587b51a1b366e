/* Waits for sockets and files. A healthy program can do little else, so they are hints. */
#include "explain/frames.h"
#include "profile/idleness.h"

enum { MOST_METHODS = 3 };

/* Waits for a client or for input, which are idleness. */
static const char listening[] =
    "sun.nio.ch.SelectorImpl. java.net.ServerSocket. sun.nio.ch.ServerSocketChannelImpl. "
    "sun.nio.ch.DatagramChannelImpl.receive java.net.DatagramSocket.receive sun.nio.fs.LinuxWatchService "
    "sun.nio.fs.AbstractWatchService. java.lang.ProcessImpl$ java.lang.Process$ java.io.Console. "
    "java.lang.System$In. org.apache.coyote.http11.Http11InputBuffer.parseRequestLine ";
static const char class_loading[] = "java.lang.ClassLoader.loadClass ";
static const char stream_reads[] = "java.io.FileInputStream.read ";
static const char syncs[] = "java.io.FileDescriptor.sync sun.nio.ch.FileChannelImpl.force ";

static bool is_io(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    if (idleness_known(explainer->profile, stack) != IDLE_NOT || has_frame(explainer, stack, listening) ||
        has_callee(explainer, stack, class_loading) || waits_for_pool(explainer, stack, NULL)) {
        return false;
    }
    return activity_if_waiting(explainer, stack) == ACTIVITY_SOCKET ||
           activity_if_waiting(explainer, stack) == ACTIVITY_FILE;
}

static bool is_already_reported(const Explainer *explainer, uint32_t method) {
    const Buffer *findings = &explainer->result->findings;
    Name name = name_of(explainer, method);
    bool found = false;
    for (size_t i = 0; i < BUFFER_COUNT(findings, Finding); i++) {
        const Finding *finding = BUFFER_ITEMS(findings, Finding) + i;
        found |= (finding->view.route || finding->rule == explainer->rule) &&
                 !strcmp(finding->method.text, name.text);
    }
    return found;
}

/* Standard input is a FileInputStream too, and a thread that reads it waits all the time and never runs. */
static bool only_awaits_input(Explainer *explainer, const MethodSum *sum) {
    return has_callee(explainer, sum->stack, stream_reads) && sum->heaviest >= explainer->duration / 2 &&
           sum->heaviest >= sum->total / 20 * 19;
}

static void report(Explainer *explainer, const MethodSum *sum, const Series *series) {
    bool is_file = activity_if_waiting(explainer, sum->stack) == ACTIVITY_FILE;
    Finding *finding = finding_add(explainer, SEVERITY_HINT, "Threads wait for %s%s",
                                   is_file ? "files" : "the network", in_method(explainer, sum->method).text);
    finding_cost_time(explainer, finding, sum->total, "of waiting");
    finding_blame(explainer, finding, sum, series);
    if (!series->kind->by_clock) {
        finding_add_evidence(finding, "%s long call%s took %s%s.", quantity_grouped(sum->samples).text,
                             plural(sum->samples), time_text(sum->total / MAX(sum->samples, 1)).text,
                             sum->samples > 1 ? " on average" : "");
    }
    finding_add_evidence(finding, "They wait in the call of %s.",
                         name_of(explainer, sum->callee ? sum->callee : sum->method).text);
    finding->advice = has_callee(explainer, sum->stack, syncs)
                          ? "Each sync waits for the disk. Write several records, and then sync once."
                      : is_file
                          ? "Read and write in larger blocks, through a buffered stream, or use a faster disk."
                          : "The time is spent at the other end. Make fewer calls, make them side by side, "
                            "or cache the answers. If the thread only waits for input, this is normal.";
}

static void judge_series(Explainer *explainer, const Series *series, size_t *count) {
    Ranking ranking = rank_methods(explainer, (RankingQuery){series, .test = is_io});
    for (const MethodSum *sum = ranking.top; sum < ranking.top + ranking.count && *count < MOST_METHODS;
         sum++) {
        bool is_long = !series->kind->by_clock && sum->total / MAX(sum->samples, 1) >= 250 * MILLISECOND;
        if (!(is_long || reaches(sum->total, explainer->duration, (Threshold){200 * MILLISECOND, 5})) ||
            only_awaits_input(explainer, sum)) {
            continue;
        }
        explainer->has_spoken = true;
        if (!is_already_reported(explainer, sum->method)) {
            report(explainer, sum, series);
            ++*count;
        }
    }
}

/* In the JDK's recordings, a client that has a thread of its own for the socket shows as parking. */
void judge_io(Explainer *explainer) {
    const Series *wall = series_of(explainer, KIND_WALL);
    size_t count = 0;
    judge_series(explainer, series_of(explainer, KIND_IO), &count);
    judge_series(explainer, wall ? wall : series_of(explainer, KIND_LOCK), &count);
    if (!explainer->has_spoken && !wall && !count_events(explainer, "jdk.GCConfiguration")) {
        cannot_judge(explainer, "It has no wall-clock samples. Record with --wall.");
    }
}
