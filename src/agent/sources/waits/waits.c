#include "agent/sources/waits/waits.h"

#include "agent/buffer/producer.h"
#include "agent/hotspot/layout.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/service_thread.h"
#include "agent/probes/instrumentation.h"
#include "agent/sources/waits/monitor_events.h"
#include "agent/sources/waits/open_waits.h"
#include "agent/sources/waits/parking.h"
#include "agent/sources/waits/preexisting_waits.h"
#include "agent/sources/waits/unmounting.h"
#include "os/clock.h"

typedef struct {
    WaitRecorder recorder;
    uint64_t polled_at;
} Waits;

/* Global, because on_thread_start and the deferred work get no state. */
static struct {
    atomic_bool awaits_virtual_threads, has_virtual_threads;
    atomic_bool follows_unmounting;
    bool cannot_follow_unmounting;
    atomic_bool must_find_preexisting, has_listed_virtual_threads;
    atomic_bool has_found_preexisting; /* since the writer's last tick */
} process;

static const Source waits_source;

static bool is_wanted(const Options *options, const KindSet *kinds) {
    (void)options;
    return kinds->interval[KIND_WALL] || kinds->interval[KIND_LOCK];
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)env;
    return wait_recorder_init(&((Waits *)state)->recorder, context->buffers->stack_depth) ||
           fail(error, NO_MEMORY_FOR_SAMPLING);
}

bool waits_prepare_locks(JNIEnv *env, Error *error) {
    return monitor_events_prepare(env, error) && parking_intercept(env, error) &&
           open_waits_prepare(env, error);
}

WaitRecorder *waits_recorder(const SourceContext *context) {
    return &((Waits *)source_state(context, &waits_source))->recorder;
}

/* Retransforming a class can make the JVM discard compiled code, so it is put off until there are virtual
 * threads. */
static void follow_virtual_threads(JNIEnv *env) {
    Error error;
    bool wanted = vm.virtual.vthread && !process.follows_unmounting && !process.cannot_follow_unmounting;
    if (wanted) {
        process.has_virtual_threads = unmounting_is_possible(env);
    }
    process.awaits_virtual_threads = wanted && !process.has_virtual_threads;
    if (!wanted || !process.has_virtual_threads) {
        return;
    }
    if (open_waits_prepare(env, &error) && unmounting_prepare(env, &error)) {
        monitor_events_update(true);
        unmounting_start();
        process.has_listed_virtual_threads = false; /* a listing can outlast the stop of its recording */
        process.follows_unmounting = true;          /* only now may the threads be listed */
        process.must_find_preexisting = true;
    } else {
        process.cannot_follow_unmounting = true;
        notice("virtual threads are seen only while they are mounted: %s", error.text);
    }
}

static void poll_waits(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context;
    if (env) {
        follow_virtual_threads(env);
        monitor_events_update(process.follows_unmounting);
        ((Waits *)state)->polled_at = clock_now();
    }
}

/* Besides on_thread_start, it checks once a second, as the first virtual thread may need no new carrier. */
static uint64_t poll_due(const void *state) {
    uint64_t polled_at = ((const Waits *)state)->polled_at;
    return !process.awaits_virtual_threads ? UINT64_MAX
                                           : polled_at + (process.has_virtual_threads ? 0 : SECOND);
}

static void on_thread_start(JNIEnv *env) {
    if (process.awaits_virtual_threads && !process.has_virtual_threads && unmounting_is_possible(env)) {
        process.has_virtual_threads = true;
        service_thread_wake();
    }
}

void waits_start(const SourceContext *context, JNIEnv *env) {
    const KindSet *kinds = &context->config->kinds;
    bool adds_lock = kinds->interval[KIND_LOCK] && !waits_since.lock;
    open_waits_start(kinds->interval[KIND_WALL], kinds->interval[KIND_LOCK]);
    poll_waits(source_state(context, &waits_source), context, env);
    process.must_find_preexisting |= adds_lock;
}

static bool must_find_preexisting(void) {
    return process.must_find_preexisting;
}

/* The probes go in first, so that no wait can begin unseen after its thread has been listed. */
static void find_preexisting(JNIEnv *env) {
    process.must_find_preexisting = false;
    bool lists = process.follows_unmounting;
    instrumentation_catch_up(env);
    preexisting_waits_add(env, lists, atomic_exchange(&process.has_listed_virtual_threads, lists));
    process.has_found_preexisting = true;
    producer_wake_writer();
}

static void stop(void *state) {
    (void)state;
    process.awaits_virtual_threads = process.follows_unmounting = false;
    process.must_find_preexisting = process.cannot_follow_unmounting = false;
    open_waits_stop(jvm_current_env());
    monitor_events_update(false);
}

static void release(void *state) {
    wait_recorder_free(&((Waits *)state)->recorder);
}

static void open_recorder(void *state, EmitContext *context) {
    ((Waits *)state)->recorder.context = context;
}

static uint64_t tick(void *state, EmitContext *context, uint64_t ticks) {
    (void)ticks;
    bool has_found_preexisting =
        process.has_found_preexisting && atomic_exchange(&process.has_found_preexisting, false);
    return wait_recorder_poll(&((Waits *)state)->recorder, has_found_preexisting) - context->origin;
}

static void flush(void *state, EmitContext *context, FlushReason reason) {
    (void)context;
    if (reason >= FLUSH_FOR_DUMP) {
        wait_recorder_record_all(&((Waits *)state)->recorder);
    }
}

static const Source waits_source = {
    .name = "waits",
    .state_size = sizeof(Waits),
    .is_wanted = is_wanted,
    .prepare = prepare,
    .poll_due = poll_due,
    .poll = poll_waits,
    .stop = stop,
    .release = release,
    .emitter = {.samples_in_tick = true, .open = open_recorder, .tick = tick, .flush = flush},
    .process = {.set_callbacks = monitor_events_set_callbacks,
                .on_thread_start = on_thread_start,
                .has_deferred_work = must_find_preexisting,
                .do_deferred_work = find_preexisting},
};
REGISTER_SOURCE(waits_source)
