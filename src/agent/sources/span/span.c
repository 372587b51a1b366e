#include "agent/sources/span/span.h"

#include <pthread.h>
#include <time.h>

#include "agent/buffer/producer.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/service_thread.h"
#include "base/min_max.h"
#include "os/clock.h"

/* How long one drain may wait for the writer to make room. */
#define TIMEOUT (200 * MILLISECOND)

enum { MOST_COPIES = 64 };

static pthread_mutex_t lock =
    PTHREAD_MUTEX_INITIALIZER; /* for adding a copy, comparing them, or removing one */
static _Atomic jweak copies[MOST_COPIES];
static _Atomic uint64_t announced; /* a bit for each */
static _Atomic uint64_t began;     /* 0 while it is off */
static atomic_bool is_behind;
static uint64_t deadline;

static void JNICALL on_record(JNIEnv *env, jclass class, jboolean is_span, jlong id, jlong start, jlong length,
                              jlong stayed, jlong thread_id, jboolean is_virtual, jstring text) {
    (void)class;
    Event part = {is_span ? OBSERVED_SPAN : OBSERVED_VISIT, .time = (uint64_t)start + (uint64_t)length,
                  .weight = 1, .span = {(uint64_t)length, (uint64_t)MAX(stayed, 0), (uint64_t)id, is_virtual},
                  .mounted.id = (uint64_t)thread_id};
    const char *fields = (uint64_t)start >= began ? (*env)->GetStringUTFChars(env, text, NULL) : NULL;
    if (!fields) {
        return;
    }
    while (!producer_offer_span(&part, text_of(fields))) {
        if (clock_now() >= deadline) {
            producer_lose_spans(1);
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = 200 * MICROSECOND}, NULL);
    }
    (*env)->ReleaseStringUTFChars(env, text, fields);
}

/* The place of a class, or for NULL a free one; else MOST_COPIES. Needs the lock. */
static size_t find_copy(JNIEnv *env, jclass bridge) {
    size_t place = 0;
    while (place < MOST_COPIES &&
           (copies[place] ? !bridge || !(*env)->IsSameObject(env, copies[place], bridge) : bridge != NULL)) {
        place++;
    }
    return place;
}

static void ask_for_drain(size_t place) {
    announced |= place < MOST_COPIES ? UINT64_C(1) << place : 0;
    service_thread_wake();
}

static void JNICALL on_announce(JNIEnv *env, jclass bridge) {
    pthread_mutex_lock(&lock);
    size_t place = find_copy(env, bridge);
    pthread_mutex_unlock(&lock);
    ask_for_drain(place);
}

bool spans_connect(JNIEnv *env, jclass bridge) {
    static const JNINativeMethod natives[] = {{"record", "(ZJJJJJZLjava/lang/String;)V", on_record},
                                              {"announce", "()V", on_announce}};
    if ((*env)->RegisterNatives(env, bridge, natives, COUNT_OF(natives)) != JNI_OK) {
        (*env)->ExceptionClear(env);
        notice("a jplumb.jar is of another version than the agent, and its spans are not recorded");
        return false;
    }
    pthread_mutex_lock(&lock);
    size_t place = find_copy(env, bridge);
    if (place == MOST_COPIES && (place = find_copy(env, NULL)) < MOST_COPIES) {
        copies[place] = (*env)->NewWeakGlobalRef(env, bridge);
    }
    pthread_mutex_unlock(&lock);
    if (place == MOST_COPIES) {
        notice("more than %d class loaders have jplumb.jar, and the spans of the rest are not recorded",
               MOST_COPIES);
    }
    ask_for_drain(place);
    return began && place < MOST_COPIES;
}

bool spans_are_waiting(void) {
    return announced != 0;
}

bool spans_are_in_use(void) {
    bool any = false;
    for (size_t i = 0; i < MOST_COPIES; i++) {
        any |= copies[i] != NULL;
    }
    return any;
}

static void connect_if_bridge(JNIEnv *env, jclass class, Text name, void *unused) {
    (void)unused;
    if (text_is(name, "jplumb/Agent") && class_is_initialised(class)) {
        spans_connect(env, class);
    }
}

void spans_record_since(uint64_t since) {
    began = since;
    is_behind = true;
}

bool spans_are_behind(void) {
    return is_behind;
}

static void drain_copy(JNIEnv *env, jclass bridge, bool goes_on) {
    jmethodID drain = (*env)->GetStaticMethodID(env, bridge, "drain", "(Z)J");
    jlong dropped = drain ? (*env)->CallStaticLongMethod(env, bridge, drain, goes_on) : 0;
    (*env)->ExceptionClear(env);
    producer_lose_spans((uint64_t)dropped);
}

void spans_drain(JNIEnv *env) {
    bool tells_all = atomic_exchange(&is_behind, false), goes_on = began != 0;
    if (tells_all && goes_on && jvm_was_running()) {
        classes_visit(env, connect_if_bridge, NULL); /* copies that are older than the agent */
    }
    deadline = clock_now() + TIMEOUT;
    uint64_t wanted = atomic_exchange(&announced, 0) | (tells_all ? UINT64_MAX : 0);
    for (size_t i = 0; i < MOST_COPIES; i++) {
        jweak copy = wanted >> i & 1 ? copies[i] : NULL;
        jclass bridge = copy ? (*env)->NewLocalRef(env, copy) : NULL;
        if (bridge) {
            drain_copy(env, bridge, goes_on);
            (*env)->DeleteLocalRef(env, bridge);
        } else if (copy) {
            pthread_mutex_lock(&lock);
            copies[i] = NULL;
            pthread_mutex_unlock(&lock);
            (*env)->DeleteWeakGlobalRef(env, copy);
        }
    }
}
