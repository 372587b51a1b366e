#include "agent/sources/lock/lock.h"

#include "base/memory.h"
#include "os/clock.h"

static size_t size_of_requests(const Locks *locks) {
    return locks->buffers->threads.capacity * sizeof(HolderRequest);
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    Locks *locks = state;
    if (!locks->requests) {
        locks->buffers = context->buffers;
        locks->tracker = context->tracker;
        locks->waits = waits_recorder(context);
        locks->random_state = clock_now();
        locks->requests = memory_allocate(size_of_requests(locks));
    }
    return waits_prepare_locks(env, error) && (locks->requests || fail(error, NO_MEMORY_FOR_SAMPLING));
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state;
    waits_start(context, env);
}

static void release(void *state) {
    Locks *locks = state;
    if (locks->requests) {
        memory_free(locks->requests, size_of_requests(locks));
    }
}

static void open_emitter(void *state, EmitContext *context) {
    (void)context;
    ((Locks *)state)->waits->after_pass = deadlocks_find;
}

static void on_added(void *state, uint32_t slot, bool is_starting) {
    (void)is_starting;
    HolderRequest *requests = ((Locks *)state)->requests;
    if (requests) {
        requests[slot].due = 0;
    }
}

static const Source lock_source = {
    .kind = KIND_LOCK,
    .summary = "monitors and java.util.concurrent",
    .state_size = sizeof(Locks),
    .bytes_per_thread = sizeof(HolderRequest),
    .replaces = {"jdk.JavaMonitorEnter", "jdk.ThreadPark"},
    .prepare = prepare,
    .start = start,
    .release = release,
    .emitter = {.samples_in_tick = true,
                .open = open_emitter,
                .emit = lock_events_emit,
                .tick = holder_samples_tick},
    .threads = {.on_signal = holder_samples_on_signal, .added = on_added},
};
REGISTER_SOURCE(lock_source)
