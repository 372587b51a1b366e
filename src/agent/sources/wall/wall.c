#include "agent/sources/wall/wall.h"

#include "agent/buffer/signal_sample.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/thread.h"

static size_t size_of_threads(const Wall *wall) {
    return wall->buffers->threads.capacity * sizeof(WallThread);
}

static size_t size_of_frames(const Wall *wall) {
    return wall->buffers->stack_depth * sizeof(Frame);
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)env;
    Wall *wall = state;
    const KindSet *kinds = &context->config->kinds;
    wall->buffers = context->buffers;
    wall->tracker = context->tracker;
    wall->interval = kinds->interval[KIND_WALL];
    wall->with_native_frames = context->options->native_stacks != CSTACK_NO;
    wall->random_state = clock_now();
    memcpy(wall->filter, kinds->filter, sizeof wall->filter);
    wall->frames = wall->frames ? wall->frames : memory_allocate(size_of_frames(wall));
    wall->threads = wall->threads ? wall->threads : memory_allocate(size_of_threads(wall));
    return (wall->frames && wall->threads) || fail(error, NO_MEMORY_FOR_SAMPLING);
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    ((Wall *)state)->started_at = clock_now();
    waits_start(context, env);
}

static void release(void *state) {
    Wall *wall = state;
    if (wall->buffers) {
        memory_free(wall->frames, size_of_frames(wall));
        memory_free(wall->threads, size_of_threads(wall));
    }
}

static void open_emitter(void *state, EmitContext *context) {
    ((Wall *)state)->context = context;
}

/* A running thread takes the sample that a round has asked it for. */
static void wall_on_signal(void *state, Signal *signal) {
    const Wall *wall = state;
    uint64_t weight = 0;
    if (wall->threads && signal->is_asked) {
        weight = atomic_exchange(&wall->threads[signal->slot].due, 0);
    } else if (wall->threads && signal->sender == SENDER_OVERFLOW_REQUEST) {
        weight =
            overflow_take_due(&wall->buffers->threads.overflow, signal->value, thread_id()) * wall->interval;
    }
    if (weight &&
        !signal_sample_take(wall->buffers, (SignalSample){KIND_WALL, WALL_EVENT_RUNNING, weight,
                                                          signal->context, wall->with_native_frames})) {
        wall->buffers->counters[KIND_WALL].ring_full += weight;
    }
}

static const Source wall_source = {
    .kind = KIND_WALL,
    .summary = "every thread, running or asleep",
    .state_size = sizeof(Wall),
    .bytes_per_thread = sizeof(WallThread),
    .replaces = {"jdk.NativeMethodSample"},
    .prepare = prepare,
    .start = start,
    .release = release,
    .emitter = {.samples_in_tick = true,
                .uses_stack_trie = true,
                .open = open_emitter,
                .emit = wall_events_emit,
                .tick = wall_rounds_tick,
                .flush = wall_rounds_flush,
                .thread_ended = wall_rounds_end_thread},
    .threads = {.on_signal = wall_on_signal},
};
REGISTER_SOURCE(wall_source)
