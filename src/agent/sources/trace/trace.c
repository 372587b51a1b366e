/* Times each call of the methods that `trace` names, and records those that last at least their threshold.
 *
 * A probe keeps the start time in a new local variable, and tests the threshold in Java, so a quick call never
 * leaves compiled code. */
#include "agent/buffer/producer.h"
#include "agent/probes/instrumentation.h"
#include "agent/probes/probe.h"
#include "agent/sources/source.h"
#include "jfr/wire.h"
#include "os/clock.h"

enum { PROBE_FRAMES = 2 }; /* JplumbProbe.exit and its native method */

typedef struct {
    uint64_t length;
} TracedCall;

/* Global, because the probes get no state. */
static struct {
    _Atomic uint64_t since; /* calls that began earlier are not recorded */
} process = {UINT64_MAX};

static void record(uint64_t start, uint64_t length, uint32_t probe_frames) {
    if (start >= process.since && length <= clock_now() - start) {
        Event event = {KIND_TRACE, .time = start + length, .weight = 1};
        EVENT_SET_PAYLOAD(&event, (TracedCall){length});
        producer_record_or_wait(&event, probe_frames);
    }
}

/* System.nanoTime reads the same clock as clock_now. */
static void JNICALL on_java_call(JNIEnv *env, jclass class, jlong start, jlong length, jint serial) {
    (void)env, (void)class;
    if (probe_is_current(serial)) {
        record((uint64_t)start, (uint64_t)length, PROBE_FRAMES);
    }
}

static void on_native_call(uint64_t start, uint64_t length) {
    record(start, length, 0);
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)state, (void)context;
    static const JNINativeMethod native = {"trace", "(JJI)V", on_java_call};
    return instrumentation_prepare(env, error) && probe_bind(env, NULL, &native, 1, error);
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)env;
    static const ProbeSet probes = {{.enter = "enter", .exit = "exit"}, .native.trace = on_native_call};
    process.since = clock_now();
    instrumentation_add(&probes, context->config->kinds.trace);
}

static void stop(void *state) {
    (void)state;
    process.since = UINT64_MAX;
}

/* As in the JDK's own jdk.MethodTrace, the stack begins with the method's caller. */
static void emit(void *state, EmitContext *context, const Event *event) {
    (void)state;
    EventKeys keys = emit_locate(context, event);
    if (emit_admit(context, KIND_TRACE, event->weight)) {
        emit_resolve(context, event, event->frame_count > 1, &keys);
        uint64_t method = names_method(context->names, event->frames[0]);
        uint64_t length = EVENT_PAYLOAD(TracedCall, event).length;
        wire_event(context->out, TYPE_METHOD_TRACE, 5,
                   (uint64_t[]){keys.ticks - length, length, keys.thread, keys.stack, method});
    }
}

static const Source trace_source = {
    .kind = KIND_TRACE,
    .replaces = {"jdk.MethodTrace"},
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .emitter = {.emit = emit},
};
REGISTER_SOURCE(trace_source)
