/* Waits for sockets and files. A healthy program can do little else, so they are hints. */
#include "explain/frames.h"
#include "profile/idleness.h"

enum { MOST_METHODS = 3 };

/* Waits for a client or for input, which are idleness. */
static const char listening[] =
    "sun.rmi.transport.tcp.TCPTransport.handleMessages sun.nio.ch.SelectorImpl. java.net.ServerSocket. "
    "sun.nio.ch.ServerSocketChannelImpl. "
    "sun.nio.ch.DatagramChannelImpl.receive java.net.DatagramSocket.receive sun.nio.fs.LinuxWatchService "
    "sun.nio.fs.AbstractWatchService. java.lang.ProcessImpl$ java.lang.Process$ java.io.Console. "
    "java.lang.System$In. org.apache.coyote.http11.Http11InputBuffer.parseRequestLine ";
static const char class_loading[] = "java.lang.ClassLoader.loadClass ";
static const char stream_reads[] = "java.io.FileInputStream.read ";
static const char syncs[] = "java.io.FileDescriptor.sync sun.nio.ch.FileChannelImpl.force ";

typedef struct {
    const Series *series;
    Activity activity;
    const Table *socket_stacks; /* those of the JDK's events for sockets */
} Waits;

static void find_socket_stacks(Explainer *explainer, const char *type, Table *stacks) {
    Events events = events_of(explainer, type);
    for (size_t i = 0; i < events.count; i++) {
        uint32_t stack = event_table_row(events.table, i).stack;
        explainer->result->failed |= stack && !table_put(stacks, stack, true);
    }
}

/* From JDK 22, the stacks of the JDK's events for I/O lack the frames that say which kind it is. */
static Activity kind_of_io(Explainer *explainer, uint32_t stack, const Waits *waits) {
    Activity activity =
        has_callee(explainer, stack, syncs) ? ACTIVITY_FILE : activity_if_waiting(explainer, stack);
    if (activity != ACTIVITY_WAITING || waits->series->key.kind != KIND_IO) {
        return activity;
    }
    return table_get(waits->socket_stacks, stack) ? ACTIVITY_SOCKET : ACTIVITY_FILE;
}

/* A server writes each answer, and wall-clock samples catch it there whenever it lacks a core. So by those only
 * the application's own calls count. */
static bool is_io(Explainer *explainer, uint32_t stack, const void *context) {
    const Waits *waits = context;
    return kind_of_io(explainer, stack, waits) == waits->activity &&
           (!waits->series->kind->by_clock || blame_of(explainer, stack).is_own) &&
           idleness_known(explainer->profile, stack) == IDLE_NOT && !has_frame(explainer, stack, listening) &&
           !has_callee(explainer, stack, class_loading) && !waits_for_pool(explainer, stack, NULL);
}

static bool is_already_reported(const Explainer *explainer, uint32_t method) {
    Name name = name_of(explainer, method);
    bool found = false;
    FOR_EACH_FINDING(finding, explainer) {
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

static Finding *report(Explainer *explainer, const MethodSum *sum, Waits waits) {
    const Series *series = waits.series;
    bool is_file = waits.activity == ACTIVITY_FILE;
    Finding *finding = finding_add(explainer, SEVERITY_HINT, "Threads wait for %s%s",
                                   is_file ? "files" : "the network", in_method(explainer, sum->method).text);
    finding_cost_time(explainer, finding, sum->total, "of waiting");
    if (series->key.kind == KIND_IO || series->key.kind == KIND_NATIVE) { /* the JDK leaves calls out of both */
        message_set(&finding->cost, "at least %s", finding->cost.text);
    }
    finding_blame(explainer, finding, sum, series);
    if (!series->kind->by_clock) {
        finding_add_evidence(finding, "%s long call%s took %s%s.", quantity_grouped(sum->samples).text,
                             plural(sum->samples), time_text(sum->total / MAX(sum->samples, 1)).text,
                             sum->samples > 1 ? " on average" : "");
    }
    if (sum->callee) {
        finding_add_evidence(finding, "They wait in the call of %s.", name_of(explainer, sum->callee).text);
    } else if (series->kind->by_clock) {
        finding_add_evidence(finding, "%s samples are in this wait.", quantity_grouped(sum->samples).text);
    }
    finding->advice = has_callee(explainer, sum->stack, syncs)
                          ? "Each sync waits for the disk. Write several records, and then sync once."
                      : is_file
                          ? "Read and write in larger blocks, through a buffered stream, or use a faster disk."
                          : "The time is spent at the other end. Make fewer calls, make them side by side, "
                            "or cache the answers. If the thread only waits for input, this is normal.";
    return finding;
}

static void judge_waits(Explainer *explainer, Waits waits) {
    static const Threshold much = {200 * MILLISECOND, 2}, very_much = {200 * MILLISECOND, 10};
    Ranking ranking = rank_methods(explainer, (RankingQuery){waits.series, is_io, .context = &waits});
    for (const MethodSum *sum = ranking.top; sum < ranking.top + MIN(ranking.count, MOST_METHODS); sum++) {
        bool is_long = !waits.series->kind->by_clock && sum->total / MAX(sum->samples, 1) >= 250 * MILLISECOND;
        bool leads = sum == ranking.top && reaches(ranking.total, explainer->duration, very_much);
        if (!(is_long || leads ||
              reaches(sum->total, explainer->duration,
                      blame_of(explainer, sum->stack).is_own ? much : very_much)) ||
            only_awaits_input(explainer, sum)) {
            continue;
        }
        explainer->has_spoken = true;
        Finding *finding = is_already_reported(explainer, sum->method) ? NULL : report(explainer, sum, waits);
        if (finding && leads && sum->total < ranking.total / 2) {
            finding_add_evidence(finding, "With other methods, such waits take %s.",
                                 time_text(ranking.total).text);
        }
    }
}

/* In the JDK's recordings, a client that has a thread of its own for the socket shows as parking, and calls
 * below the threshold show in the samples of native methods. */
void judge_io(Explainer *explainer) {
    const Series *wall = series_of(explainer, KIND_WALL);
    const Series *sources[] = {series_of(explainer, KIND_IO), wall ? wall : series_of(explainer, KIND_LOCK),
                               series_of(explainer, KIND_NATIVE)};
    Table socket_stacks = {0};
    find_socket_stacks(explainer, "jdk.SocketRead", &socket_stacks);
    find_socket_stacks(explainer, "jdk.SocketWrite", &socket_stacks);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        judge_waits(explainer, (Waits){sources[i], ACTIVITY_SOCKET, &socket_stacks});
        judge_waits(explainer, (Waits){sources[i], ACTIVITY_FILE, &socket_stacks});
    }
    table_free(&socket_stacks);
    if (!explainer->has_spoken && !wall) {
        cannot_judge_waits(explainer);
    }
}
