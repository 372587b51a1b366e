/* `requests` makes a span of each request that a server handles, with no change to the application.
 *
 * The work is done in Java, by the classes in this folder, so that a probe rarely leaves compiled code:
 *
 *   Servers, Site       the table of the methods that get probes, and what each means. Start here
 *   Scope, Servlets     what a probe does
 *   Accessor, Step      reading a server's objects, whose classes the boot loader can't see
 *   Links, Link         from such an object, or a task, to its request
 *   Request, Stay       a request, and one thread's time in it
 *   Routes              their names
 *   Run                 the state from a start to a stop, and the native methods
 *
 * This file defines those classes, asks for their probes, and passes their spans to the source of spans. */
#include <stdio.h>

#include "agent/buffer/producer.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/service_thread.h"
#include "agent/probes/instrumentation.h"
#include "agent/probes/probe.h"
#include "agent/sources/source.h"
#include "agent/sources/span/span.h"
#include "base/min_max.h"
#include "os/clock.h"

EMBED_PROBE_CLASS(accessor_class, PROBE_CLASS_PREFIX "Accessor");
EMBED_PROBE_CLASS(link_class, PROBE_CLASS_PREFIX "Link");
EMBED_PROBE_CLASS(links_class, PROBE_CLASS_PREFIX "Links");
EMBED_PROBE_CLASS(request_class, PROBE_CLASS_PREFIX "Request");
EMBED_PROBE_CLASS(routes_class, PROBE_CLASS_PREFIX "Routes");
EMBED_PROBE_CLASS(run_class, PROBE_CLASS_PREFIX "Run");
EMBED_PROBE_CLASS(scope_class, PROBE_CLASS_PREFIX "Scope");
EMBED_PROBE_CLASS(servers_class, PROBE_CLASS_PREFIX "Servers");
EMBED_PROBE_CLASS(servlets_class, PROBE_CLASS_PREFIX "Servlets");
EMBED_PROBE_CLASS(site_class, PROBE_CLASS_PREFIX "Site");
EMBED_PROBE_CLASS(stay_class, PROBE_CLASS_PREFIX "Stay");
EMBED_PROBE_CLASS(step_class, PROBE_CLASS_PREFIX "Step");

enum { ACTION_ADOPT = 0 }; /* as in JplumbSite */
enum { PROBE_FRAMES = 4 }; /* from JplumbProbe.begin to recordCall */
enum { LONGEST_THREAD_NAME = 64, LONGEST_NAME = 128, TRACE_ID_DIGITS = 32, BYTES_OF_A_CHAR = 3 };

#define UNFINISHED_LABEL "unfinished=true"
#define RETRY_DELAY (20 * MILLISECOND)
#define DRAIN_TIMEOUT (500 * MILLISECOND)

typedef struct {
    uint64_t polled_at;
} Requests;

/* Global, because the probes get no state, and their classes are told of a stop after it. */
static struct {
    ProbeSite sites[MOST_PROBE_SITES];
    ProbeSet probes; /* has no sites until the first `prepare` */

    atomic_int wanted_serial, told_serial; /* one more than the run's; 0 for none */
    atomic_bool has_backlog, wants_drain, wants_sweep, is_stopping;
    _Atomic uint64_t checked_classes; /* the sites whose classes were loaded at the last check of versions */
} process;

static char *end_field(char *field, size_t size) {
    for (char *inner; (inner = memchr(field, SPAN_FIELD_END, size));) {
        *inner = ' ';
    }
    field[size] = SPAN_FIELD_END;
    return field + size + 1;
}

static char *append_trace_id(uint64_t high, uint64_t low, char *at) {
    size_t digits = high || low ? TRACE_ID_DIGITS : 0;
    for (size_t i = 0; i < digits; i++) {
        at[i] = "0123456789abcdef"[(i < 16 ? high : low) >> (60 - i % 16 * 4) & 15];
    }
    return end_field(at, digits);
}

static jboolean JNICALL on_record(JNIEnv *env, jclass class, jlong id, jlong start, jlong length, jlong stayed,
                                  jint queries, jlong thread_id, jboolean is_virtual, jboolean is_task,
                                  jboolean is_unfinished, jstring thread_name, jint thread_name_length,
                                  jbyteArray name, jint name_length, jlong trace_high, jlong trace_low) {
    (void)class;
    char fields[(LONGEST_THREAD_NAME + LONGEST_NAME) * BYTES_OF_A_CHAR + TRACE_ID_DIGITS + 3 +
                sizeof UNFINISHED_LABEL];
    memset(fields, 0, (size_t)LONGEST_THREAD_NAME * BYTES_OF_A_CHAR); /* JNI promises no NUL */
    (*env)->GetStringUTFRegion(env, thread_name, 0, MIN(thread_name_length, LONGEST_THREAD_NAME), fields);
    char *end = end_field(fields, strnlen(fields, (size_t)LONGEST_THREAD_NAME * BYTES_OF_A_CHAR));
    name_length = MIN(name_length, LONGEST_NAME * BYTES_OF_A_CHAR);
    if (name) {
        (*env)->GetByteArrayRegion(env, name, 0, name_length, (jbyte *)end);
    }
    end = append_trace_id((uint64_t)trace_high, (uint64_t)trace_low, end_field(end, (size_t)name_length));
    end = is_unfinished ? stpcpy(end, UNFINISHED_LABEL) : end;
    SpanDetails details = {(uint64_t)length,  (uint64_t)stayed, (uint64_t)id,
                           (uint32_t)queries, is_virtual,       is_task};
    return spans_try_submit(name ? SPAN_WHOLE : SPAN_VISIT, (uint64_t)start, (uint64_t)thread_id, details,
                            (Text){fields, (size_t)(end - fields)});
}

static void JNICALL on_call(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    producer_count(KIND_SPAN, (KindCounts){.offered = 1});
    producer_record(&(Event){KIND_SPAN, SPAN_ASYNC_CALL, .weight = 1}, PROBE_FRAMES, (Text){0});
}

static void JNICALL on_lost(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    producer_count(KIND_SPAN, (KindCounts){.offered = 1, .no_memory = 1});
}

static void JNICALL on_announce(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    process.has_backlog = true;
    service_thread_wake();
}

static void JNICALL on_warn(JNIEnv *env, jclass class, jstring message) {
    (void)class;
    const char *text = (*env)->GetStringUTFChars(env, message, NULL);
    if (text) {
        notice("%s", text);
        (*env)->ReleaseStringUTFChars(env, message, text);
    }
}

static void read_sites(JNIEnv *env) {
    jclass site = site_class.defined;
    jmethodID list =
        (*env)->GetStaticMethodID(env, servers_class.defined, "sites", "()[Ljava/lang/JplumbSite;");
    jfieldID pattern = list ? (*env)->GetFieldID(env, site, "pattern", "Ljava/lang/String;") : NULL;
    jfieldID action = pattern ? (*env)->GetFieldID(env, site, "action", "I") : NULL;
    jobjectArray rows = action ? (*env)->CallStaticObjectMethod(env, servers_class.defined, list) : NULL;
    jsize count = (*env)->ExceptionCheck(env) || !rows ? 0 : (*env)->GetArrayLength(env, rows);
    for (jsize i = 0; i < count && count <= MOST_PROBE_SITES; i++) {
        jobject row = (*env)->GetObjectArrayElement(env, rows, i);
        jstring text = (*env)->GetObjectField(env, row, pattern);
        jsize length = MIN((*env)->GetStringLength(env, text), (jsize)sizeof process.sites->pattern - 1);
        (*env)->GetStringUTFRegion(env, text, 0, length, process.sites[i].pattern); /* it is ASCII */
        process.sites[i].probes = (*env)->GetIntField(env, row, action) == ACTION_ADOPT
                                      ? (Probes){.receiver = {PROBE_CLASS, "adopt"}}
                                      : (Probes){.scope = {true, (uint16_t)i}};
        process.probes = (ProbeSet){.is_built_in = true, .sites = process.sites, .site_count = (size_t)i + 1};
        (*env)->DeleteLocalRef(env, text);
        (*env)->DeleteLocalRef(env, row);
    }
    (*env)->DeleteLocalRef(env, rows);
}

/* They are initialised here, so that no probe has to, in the middle of the JDK's own code. */
static bool define_classes(JNIEnv *env, Error *error) {
    ProbeClass *const classes[] = {&accessor_class, &link_class,     &links_class, &request_class,
                                   &routes_class,   &run_class,      &scope_class, &servers_class,
                                   &site_class,     &servlets_class, &stay_class,  &step_class};
    for (size_t i = 0; i < COUNT_OF(classes) && probe_class_define(env, classes[i]);) {
        i++;
    }
    for (size_t i = 0; i < COUNT_OF(classes) && !(*env)->ExceptionCheck(env) && classes[i]->defined; i++) {
        (*env)->GetMethodID(env, classes[i]->defined, "hashCode", "()I");
    }
    return !jvm_take_exception(env, error) && (step_class.defined || fail(error, "out of memory"));
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)state, (void)context;
    static const JNINativeMethod natives[] = {
        {"record", "(JJJJIJZZZLjava/lang/String;I[BIJJ)Z", on_record},
        {"recordCall", "()V", on_call},
        {"countLost", "()V", on_lost},
        {"announce", "()V", on_announce},
        {"warn", "(Ljava/lang/String;)V", on_warn},
    };
    if (!instrumentation_prepare(env, error) || !define_classes(env, error) ||
        !probe_bind(env, &run_class, natives, COUNT_OF(natives), error)) {
        return false;
    }
    if (!process.probes.sites) {
        read_sites(env);
    }
    return !jvm_take_exception(env, error) &&
           (process.probes.sites || fail(error, "the table of servers has over %d rows", MOST_PROBE_SITES));
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)context, (void)env;
    process.wanted_serial = probe_serial() + 1;
    instrumentation_add(&process.probes, "");
}

static void stop(void *state) {
    (void)state;
    process.wanted_serial = 0;
}

static uint64_t poll_due(const void *state) {
    return process.has_backlog ? ((const Requests *)state)->polled_at + RETRY_DELAY : UINT64_MAX;
}

static void poll_backlog(void *state, const SourceContext *context, JNIEnv *env) {
    (void)context;
    ((Requests *)state)->polled_at = clock_now();
    process.wants_drain = process.wants_drain || (env && process.has_backlog);
}

static void before_request(JNIEnv *env, Action action, const Options *options) {
    (void)env, (void)options;
    if (process.wanted_serial && (action == ACTION_STOP || action == ACTION_DUMP)) {
        process.is_stopping = action == ACTION_STOP;
        process.wants_sweep = true;
    }
}

static jmethodID method_of_run(JNIEnv *env, const char *name, const char *descriptor) {
    return (*env)->GetStaticMethodID(env, run_class.defined, name, descriptor);
}

/* Before a dump or a stop it waits for the writer to make room, and what is left at a stop is lost. */
static void drain(JNIEnv *env, bool waits) {
    jint left;
    process.has_backlog = false;
    for (uint64_t deadline = clock_now() + (waits ? DRAIN_TIMEOUT : 0);;) {
        left = (*env)->CallStaticIntMethod(env, run_class.defined, method_of_run(env, "drain", "()I"));
        (*env)->ExceptionClear(env);
        if (left <= 0 || clock_now() >= deadline) {
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    if (left > 0 && waits && process.is_stopping) {
        producer_count(KIND_SPAN, (KindCounts){.offered = (uint64_t)left, .ring_full = (uint64_t)left});
        process.wanted_serial = 0;
    } else if (left) {
        process.has_backlog = true;
    }
}

static bool has_work(void) {
    return process.wanted_serial != process.told_serial || process.wants_drain || process.wants_sweep ||
           (process.wanted_serial && targets_of_sites(&process.probes).loaded != process.checked_classes);
}

static void do_work(JNIEnv *env) {
    jclass class = run_class.defined;
    int wanted = process.wanted_serial;
    if (atomic_exchange(&process.told_serial, wanted) != wanted) {
        (*env)->CallStaticVoidMethod(env, class, method_of_run(env, "set", "(I)V"), wanted - 1);
        Error error;
        if (jvm_take_exception(env, &error)) {
            notice("no requests are recorded: %s", error.text);
        }
    }
    SiteMatches matches = targets_of_sites(&process.probes);
    if (atomic_exchange(&process.checked_classes, matches.loaded) != matches.loaded) {
        (*env)->CallStaticVoidMethod(env, class, method_of_run(env, "checkVersions", "(JJ)V"),
                                     (jlong)matches.loaded, (jlong)matches.matched);
        (*env)->ExceptionClear(env);
    }
    bool sweeps = atomic_exchange(&process.wants_sweep, false);
    if (sweeps) {
        (*env)->CallStaticVoidMethod(env, class, method_of_run(env, "sweep", "(Z)V"),
                                     (jboolean)process.is_stopping);
        (*env)->ExceptionClear(env);
    }
    if (atomic_exchange(&process.wants_drain, false) || sweeps) {
        drain(env, sweeps);
    }
}

static const Source requests_source = {
    .kind = KIND_REQUESTS,
    .state_size = sizeof(Requests),
    .prepare = prepare,
    .start = start,
    .poll_due = poll_due,
    .poll = poll_backlog,
    .stop = stop,
    .process = {.before_request = before_request, .has_deferred_work = has_work, .do_deferred_work = do_work},
};
REGISTER_SOURCE(requests_source)
