/* Records every safepoint: its cause, its length, and the time that it took to reach. Always on.
 *
 * Nothing tells an agent of a safepoint, short of a patch to the JVM's code. So each time that the writer wakes
 * anyway, it looks at what the JVM keeps for itself: its counters, and its log of operations. JVMTI reports the
 * collections (collections.h). pause_join.h makes pauses of these three, and pause_events.h writes them. */
#include "agent/sources/pauses/collections.h"
#include "agent/sources/pauses/pause_events.h"
#include "agent/sources/source.h"
#include "base/min_max.h"

/* The log holds as few as five operations, so after one the next look comes this soon. */
#define FOLLOW_UP (20 * MILLISECOND)

typedef struct {
    atomic_bool has_started; /* the fields below are the writer's from then on */
    PauseJoin join;
    EmitContext *context;
    uint64_t read_until;  /* the start of the last operation that was taken from the log */
    VmOperation open;     /* the one in progress; its start is 0 if there is none */
    VmOperation glimpsed; /* the same at the last look, until it is taken from the log */
    uint64_t glimpsed_id;
    uint64_t log_version; /* at the last look that left nothing to wait for */
    uint64_t collections;
} Pauses;

/* Global, because finding the log reads libjvm's symbols, and it stays where it is. For the writer thread. */
static struct {
    bool was_searched;
    OperationLog log;
} process;

static void write_pause(void *state, const Pause *joined) {
    Pauses *pauses = state;
    Pause pause = *joined;
    collections_complete(&pause);
    pause_events_write(pauses->context, &pause, &pauses->collections);
}

static void take_operation(void *state, const VmOperation *operation) {
    Pauses *pauses = state;
    if (operation->end) {
        pause_join_add_operation(&pauses->join, operation, 0);
        pauses->read_until = operation->start;
    } else {
        pauses->open = *operation;
    }
    pauses->glimpsed.start = pauses->glimpsed.start == operation->start ? 0 : pauses->glimpsed.start;
}

static bool has_news(const Pauses *pauses) {
    const PauseJoin *join = &pauses->join;
    if (collections_are_waiting() || join->count) {
        return true;
    }
    SafepointCounters counters = collections_read_counters();
    return join->has_counters
               ? counters.begun != join->settled.begun || counters.ended != join->settled.ended
               : !process.was_searched || operation_log_version(&process.log) != pauses->log_version;
}

/* Before JDK 17 the log also has each class that is loaded, so a long operation's lines can be gone by the next
 * look. What was seen of it in progress then stands in, and the counters correct its end. */
static void note_glimpse(Pauses *pauses, SafepointCounters counters, bool is_steady) {
    if (pauses->glimpsed.start && pauses->glimpsed_id) {
        pauses->glimpsed.end = MIN(pauses->glimpsed.end + FOLLOW_UP, counters.time);
        pause_join_add_operation(&pauses->join, &pauses->glimpsed, pauses->glimpsed_id);
    }
    pauses->glimpsed = pauses->open;
    pauses->glimpsed.end = counters.time;
    pauses->glimpsed_id = is_steady && counters.time > pauses->open.start + MILLISECOND ? counters.begun : 0;
}

/* A reading is between safepoints if the log shows none in progress, and has not changed around it. Without the
 * log, a safepoint that has begun shows by adding no time yet. */
static void look(Pauses *pauses) {
    PauseJoin *join = &pauses->join;
    uint64_t version = operation_log_version(&process.log);
    pauses->open.start = 0;
    operation_log_read(&process.log, pauses->read_until, take_operation, pauses);
    bool was_collecting = collections_is_in_progress();
    SafepointCounters counters = collections_read_counters();
    bool is_between = !pauses->open.start && !was_collecting && !collections_is_in_progress() &&
                      operation_log_version(&process.log) == version &&
                      (counters.ended != join->settled.ended || !join->has_counters);
    note_glimpse(pauses, counters, operation_log_version(&process.log) == version);
    uint64_t horizon = pauses->open.start ? pauses->open.start : process.log.header ? version : counters.time;
    for (Collection collection; collections_take(is_between ? counters.time : horizon, &collection);) {
        pause_join_add_collection(join, &collection);
    }
    pause_join_settle(join, is_between ? &counters : NULL);
    pauses->log_version = is_between ? version : 0;
}

/* While the disk is behind it waits, and the counters keep the sums. */
static uint64_t tick(void *state, EmitContext *context, uint64_t ticks) {
    Pauses *pauses = state;
    if (!pauses->has_started || !has_news(pauses) || !emit_make_room(context, true)) {
        return UINT64_MAX;
    }
    if (!process.was_searched) {
        process.was_searched = true;
        process.log = operation_log_find(&context->names->libraries);
    }
    pauses->context = context;
    look(pauses);
    return ticks + FOLLOW_UP;
}

static void flush(void *state, EmitContext *context, FlushReason reason) {
    if (reason >= FLUSH_FOR_DUMP) {
        tick(state, context, 0);
    }
}

/* The first reading follows a call into the JVM, which can't return during a safepoint. */
static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context, (void)env;
    Pauses *pauses = state;
    PauseJoin *join = &pauses->join;
    join->has_counters = collections_start();
    join->ended_includes_reaching = vm.quirks.safepoint_time_includes_reaching;
    join->settled = collections_read_counters();
    join->write = write_pause;
    join->state = pauses;
    pauses->read_until = join->settled.time;
    pauses->has_started = true;
}

static void stop(void *state) {
    (void)state;
    collections_stop();
}

static const Source pauses_source = {
    .name = "pauses",
    .state_size = sizeof(Pauses),
    .is_wanted = source_is_always_wanted,
    .start = start,
    .stop = stop,
    .emitter = {.tick = tick, .flush = flush},
    .process = {.set_callbacks = collections_set_callbacks},
};
REGISTER_SOURCE(pauses_source)
