/* Counts exceptions by class and stack, with a probe at the end of each of Throwable's constructors.
 *
 * So an exception counts once, where it is created, as in the JDK's own event, and code that creates none runs
 * no code of ours. JVMTI's Exception event would also see one that is thrown again. But an agent can only ask
 * for it at start-up, and then each throw leaves compiled code.
 *
 * The stack is kept as the JDK keeps it, with the constructors on top, and the reader drops those. The message
 * is left out: it can hold secrets, and to ask for it would run the application's code. */
#include "agent/buffer/producer.h"
#include "agent/hotspot/flags.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/notices.h"
#include "agent/probes/instrumentation.h"
#include "agent/probes/probe.h"
#include "agent/probes/redefined.h"
#include "agent/sources/exceptions/class_throttle.h"
#include "agent/sources/source.h"
#include "jfr/wire.h"
#include "os/clock.h"

#define PROBE PROBE_CLASS_PREFIX "ExceptionProbe"
EMBED_PROBE_CLASS(probe_class, PROBE);

enum { PROBE_FRAMES = 2 }; /* the probe and its native method */

/* C2 compiles a method only after some thousands of calls, so fewer exceptions than this need no warning. */
enum { IMPLICIT_EXCEPTIONS_FOR_WARNING = 1000 };

typedef struct {
    bool jvm_reuses_exceptions; /* and the user has not been warned yet */
    uint64_t implicit_exceptions;
} Exceptions;

/* Global, because the probe gets no state. */
static struct { ClassThrottle throttle; } process;

static void JNICALL on_exception(JNIEnv *env, jclass probe, jclass class, jint class_hash, jint serial) {
    (void)env, (void)probe;
    if (!probe_is_current(serial)) {
        return;
    }
    uint64_t now = clock_now(), weight = class_throttle_weigh(&process.throttle, (uint32_t)class_hash, now);
    /* A rare class stays exact, in the room that this leaves. */
    if (weight > 1 || (weight && class_throttle_is_in_burst(&process.throttle, (uint32_t)class_hash, now))) {
        weight = producer_thin_for_room(KIND_EXCEPTIONS, weight);
    }
    producer_count(KIND_EXCEPTIONS, (KindCounts){.offered = 1, .thinned = weight == 0});
    if (weight) {
        ClassName name = class_name_get(class);
        RecordResult result =
            producer_record(&(Event){KIND_EXCEPTIONS, .weight = weight}, PROBE_FRAMES, name.text);
        class_throttle_charge(&process.throttle, (uint32_t)class_hash, result.cost, now);
        class_name_free(name);
    }
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)context;
    static const JNINativeMethod native = {"record", "(Ljava/lang/Class;II)V", on_exception};
    ((Exceptions *)state)->jvm_reuses_exceptions = flag_is_on("OmitStackTraceInFastThrow");
    if (redefined_by_another(text_of("java/lang/Throwable"))) {
        return fail(error, "another agent has changed Throwable, and this JDK would undo that");
    }
    return instrumentation_prepare(env, error) && probe_bind(env, &probe_class, &native, 1, error);
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)context, (void)env;
    static const ProbeSet probes = {{.receiver = {PROBE, "constructed"}}, .is_built_in = true};
    class_throttle_reset(&process.throttle);
    instrumentation_add(&probes, "java.lang.Throwable.<init>");
}

/* Where the JVM itself throws one of these often, C2 reuses a preallocated instance, and no constructor
 * runs. */
static void warn_of_reuse(Exceptions *exceptions, const Event *event) {
    static const char *const implicit[] = {"java/lang/NullPointerException", "java/lang/ArithmeticException",
                                           "java/lang/ArrayIndexOutOfBoundsException",
                                           "java/lang/ArrayStoreException", "java/lang/ClassCastException"};
    for (size_t i = 0; exceptions->jvm_reuses_exceptions && i < COUNT_OF(implicit); i++) {
        exceptions->implicit_exceptions += text_is(event_text(event), implicit[i]) ? event->weight : 0;
        if (exceptions->implicit_exceptions >= IMPLICIT_EXCEPTIONS_FOR_WARNING) {
            exceptions->jvm_reuses_exceptions = false;
            notice("the count of %s may be too low: in hot code the JVM throws one instance again and again, "
                   "which is not seen; start it with -XX:-OmitStackTraceInFastThrow to count them all",
                   strrchr(implicit[i], '/') + 1);
        }
    }
}

/* The standard event has no weight, so any weight above 1 goes into an event of ours. */
static void emit(void *state, EmitContext *context, const Event *event) {
    const uint64_t no_duration = 0, null_string = 0;
    EventKeys keys;
    warn_of_reuse(state, event);
    if (!emit_begin(context, event, &keys)) {
        return;
    }
    uint64_t class = pools_class(&context->names->pools, event_text(event));
    wire_event(context->out, TYPE_EXCEPTION_THROW, 6,
               (uint64_t[]){keys.ticks, no_duration, keys.thread, keys.stack, null_string, class});
    if (event->weight > 1) {
        wire_event(context->out, TYPE_SKIPPED_EXCEPTIONS, 5,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, class, event->weight - 1});
    }
}

static const Source exceptions_source = {
    .kind = KIND_EXCEPTIONS,
    .summary = "each Throwable that is created",
    .state_size = sizeof(Exceptions),
    .replaces = {"jdk.JavaExceptionThrow"},
    .prepare = prepare,
    .start = start,
    .emitter = {.emit = emit},
};
REGISTER_SOURCE(exceptions_source)
