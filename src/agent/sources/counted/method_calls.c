/* Counts the calls of a Java method, by a probe at its entry. */
#include "agent/buffer/producer.h"
#include "agent/probes/instrumentation.h"
#include "agent/probes/probe.h"
#include "agent/sources/counted/counted.h"

/* Global, because the probes get no state. */
static struct {
    _Atomic uint64_t every; /* 0 while it is off */
    _Atomic uint64_t calls;
} process;

static void count(uint32_t probe_frames) {
    uint64_t every = process.every;
    if (every == 1 || (every && ++process.calls % every == 0)) {
        producer_record_or_wait(&(Event){KIND_COUNTED, .weight = 1}, probe_frames);
    }
}

static void JNICALL on_java_call(JNIEnv *env, jclass class, jint serial) {
    (void)env, (void)class;
    if (probe_is_current(serial)) {
        count(1);
    }
}

static void on_native_call(void) {
    count(0);
}

bool method_calls_prepare(JNIEnv *env, Error *error) {
    static const JNINativeMethod native = {"count", "(I)V", on_java_call};
    return instrumentation_prepare(env, error) && probe_bind(env, NULL, &native, 1, error);
}

void method_calls_start(const char *pattern, uint64_t every) {
    static const ProbeSet probes = {{.count = "count"}, .native.count = on_native_call};
    process.calls = 0;
    process.every = every;
    instrumentation_add(&probes, pattern);
}

void method_calls_stop(void) {
    process.every = 0;
}
