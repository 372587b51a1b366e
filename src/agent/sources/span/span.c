#include "agent/sources/span/span.h"

#include <pthread.h>
#include <time.h>

#include "agent/buffer/producer.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/service_thread.h"
#include "agent/sources/source.h"
#include "base/min_max.h"
#include "os/clock.h"

/* How long one drain may wait for the writer to make room. */
#define TIMEOUT (200 * MILLISECOND)

#define POLL_PERIOD (20 * MILLISECOND)

enum { MOST_BRIDGES = 64 };

typedef struct {
    uint64_t polled_at;
} Spans;

/* Global, because the jars connect and call at any time, and are drained without the control lock. */
static struct {
    pthread_mutex_t lock; /* for adding, comparing or removing bridges */
    _Atomic jweak bridges[MOST_BRIDGES];
    _Atomic uint64_t announced;    /* a bit for each bridge that has spans waiting */
    _Atomic uint64_t since;        /* spans that began earlier are not recorded; 0 while it is off */
    atomic_bool state_has_changed; /* the jars have yet to learn of a start or a stop */
    atomic_bool wants_drain;
    uint64_t deadline; /* of the current drain */
} process = {PTHREAD_MUTEX_INITIALIZER, .deadline = 0};

static void count_lost(uint64_t count) {
    producer_count(KIND_SPAN, (KindCounts){.offered = count, .ring_full = count});
}

bool spans_try_submit(SpanEventType type, uint64_t start, uint64_t java_id, SpanDetails details, Text fields) {
    Event event = {KIND_SPAN, type, .time = start + details.length, .weight = 1, .mounted.id = java_id};
    EVENT_SET_PAYLOAD(&event, details);
    uint64_t since = process.since; /* still 0 for a moment after a run's rings have opened */
    return !since || start < since || producer_try_submit(&event, fields);
}

static void JNICALL on_record(JNIEnv *env, jclass class, jboolean is_span, jlong id, jlong start, jlong length,
                              jlong stayed, jlong thread_id, jboolean is_virtual, jstring text) {
    (void)class;
    SpanDetails details = {(uint64_t)length, (uint64_t)MAX(stayed, 0), (uint64_t)id, .is_virtual = is_virtual};
    const char *fields = (*env)->GetStringUTFChars(env, text, NULL);
    if (!fields) {
        return;
    }
    while (!spans_try_submit(is_span ? SPAN_WHOLE : SPAN_VISIT, (uint64_t)start, (uint64_t)thread_id, details,
                             text_of(fields))) {
        if (clock_now() >= process.deadline) {
            count_lost(1);
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = 200 * MICROSECOND}, NULL);
    }
    (*env)->ReleaseStringUTFChars(env, text, fields);
}

/* The index of a bridge, or of a free element if `bridge` is NULL. MOST_BRIDGES if there is none. Needs the
 * lock. */
static size_t find_bridge(JNIEnv *env, jclass bridge) {
    size_t index = 0;
    while (index < MOST_BRIDGES &&
           (process.bridges[index] ? !bridge || !(*env)->IsSameObject(env, process.bridges[index], bridge)
                                   : bridge != NULL)) {
        index++;
    }
    return index;
}

static void ask_for_drain(size_t index) {
    process.announced |= index < MOST_BRIDGES ? UINT64_C(1) << index : 0;
    service_thread_wake();
}

static void JNICALL on_announce(JNIEnv *env, jclass bridge) {
    pthread_mutex_lock(&process.lock);
    size_t index = find_bridge(env, bridge);
    pthread_mutex_unlock(&process.lock);
    ask_for_drain(index);
}

bool spans_connect(JNIEnv *env, jclass bridge) {
    static const JNINativeMethod natives[] = {{"record", "(ZJJJJJZLjava/lang/String;)V", on_record},
                                              {"announce", "()V", on_announce}};
    if ((*env)->RegisterNatives(env, bridge, natives, COUNT_OF(natives)) != JNI_OK) {
        (*env)->ExceptionClear(env);
        notice("a jplumb.jar does not match the version of the agent, so its spans are not recorded");
        return false;
    }
    pthread_mutex_lock(&process.lock);
    size_t index = find_bridge(env, bridge);
    if (index == MOST_BRIDGES && (index = find_bridge(env, NULL)) < MOST_BRIDGES) {
        process.bridges[index] = (*env)->NewWeakGlobalRef(env, bridge);
    }
    pthread_mutex_unlock(&process.lock);
    if (index == MOST_BRIDGES) {
        notice("more than %d class loaders have jplumb.jar, and the spans of the rest are not recorded",
               MOST_BRIDGES);
    }
    ask_for_drain(index);
    return process.since && index < MOST_BRIDGES;
}

static void connect_if_bridge(JNIEnv *env, jclass class, Text name, void *unused) {
    (void)unused;
    if (text_is(name, "jplumb/Agent") && class_is_initialised(class)) {
        spans_connect(env, class);
    }
}

static void drain_bridge(JNIEnv *env, jclass bridge, bool is_recording) {
    jmethodID drain = (*env)->GetStaticMethodID(env, bridge, "drain", "(Z)J");
    jlong dropped = drain ? (*env)->CallStaticLongMethod(env, bridge, drain, is_recording) : 0;
    (*env)->ExceptionClear(env);
    count_lost((uint64_t)dropped);
}

static void drain_all(JNIEnv *env) {
    process.wants_drain = false;
    bool drains_all = atomic_exchange(&process.state_has_changed, false), is_recording = process.since != 0;
    if (drains_all && is_recording && jvm_was_running()) {
        classes_visit(env, connect_if_bridge, NULL); /* bridges loaded before the agent */
    }
    process.deadline = clock_now() + TIMEOUT;
    uint64_t wanted = atomic_exchange(&process.announced, 0) | (drains_all ? UINT64_MAX : 0);
    for (size_t i = 0; i < MOST_BRIDGES; i++) {
        jweak weak = wanted >> i & 1 ? process.bridges[i] : NULL;
        jclass bridge = weak ? (*env)->NewLocalRef(env, weak) : NULL;
        if (bridge) {
            drain_bridge(env, bridge, is_recording);
            (*env)->DeleteLocalRef(env, bridge);
        } else if (weak) {
            pthread_mutex_lock(&process.lock);
            process.bridges[i] = NULL;
            pthread_mutex_unlock(&process.lock);
            (*env)->DeleteWeakGlobalRef(env, weak);
        }
    }
}

static bool needs_drain(void) {
    return process.state_has_changed || process.wants_drain;
}

static void note_waiting_spans(void) {
    if (process.since && process.announced) {
        process.wants_drain = true;
    }
}

static void before_request(JNIEnv *env, Action action, const Options *options) {
    (void)env, (void)action, (void)options;
    note_waiting_spans();
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context, (void)env;
    process.since = ((Spans *)state)->polled_at = clock_now();
    process.state_has_changed = true;
}

/* Spans are left to accumulate for a while, so that a busy service does not cost one drain for each. */
static uint64_t poll_due(const void *state) {
    return process.announced ? ((const Spans *)state)->polled_at + POLL_PERIOD : UINT64_MAX;
}

static void poll_spans(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context;
    if (env) {
        note_waiting_spans();
        ((Spans *)state)->polled_at = clock_now();
    }
}

static void stop(void *state) {
    (void)state;
    process.since = 0;
    process.state_has_changed = true;
}

static const Source span_source = {
    .kind = KIND_SPAN,
    .state_size = sizeof(Spans),
    .is_wanted = source_is_always_wanted,
    .start = start,
    .poll_due = poll_due,
    .poll = poll_spans,
    .stop = stop,
    .emitter = {.emit = span_events_emit},
    .process = {.before_request = before_request,
                .has_deferred_work = needs_drain,
                .do_deferred_work = drain_all},
};
REGISTER_SOURCE(span_source)
