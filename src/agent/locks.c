#include "agent/locks.h"

#include "agent/jvm.h"
#include "agent/parking.h"
#include "base/memory.h"
#include "hotspot/monitors.h"
#include "hotspot/threads.h"
#include "os/clock.h"
#include "sampler/observer.h"

/* A virtual thread can change carrier while it waits, so the start of its wait is kept in the JVM's storage for
 * that thread. That is one word. The rest is kept here by the thread's id, and can be overwritten. */
typedef struct {
    _Atomic uint64_t holder; /* a Java id, or a tid with IS_TID */
    _Atomic uint64_t monitor;
    _Atomic uint64_t seal; /* the two above and the start, which shows whose they are */
} Contention;

enum { CONTENTIONS = 4096 };
#define IS_TID (UINT64_C(1) << 63)

static Contention *contentions;
static _Atomic uint64_t interval; /* 0 while it is off */
static _Atomic uint64_t began;

bool locks_prepare(JNIEnv *env, Error *error) {
    jvmtiCapabilities needed = {.can_generate_monitor_events = 1};
    contentions = contentions ? contentions : memory_allocate(CONTENTIONS * sizeof *contentions);
    return (contentions || fail(error, "out of memory")) &&
           ((*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE ||
            fail(error, "'lock' does not work here: the JVM does not report contended monitors")) &&
           parking_intercept(env, error);
}

static void set_events(bool enabled) {
    jvm_set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, enabled);
    jvm_set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, enabled);
}

void locks_start(uint64_t wanted) {
    if (!interval) {
        began = clock_now();
        interval = wanted;
        set_events(true);
    }
}

void locks_stop(void) {
    if (atomic_exchange(&interval, 0)) {
        set_events(false);
    }
}

bool locks_are_recorded(void) {
    return interval != 0;
}

uint64_t locks_weigh(uint64_t length) {
    uint64_t wanted = interval;
    return wanted && clock_now() - length >= began ? observer_weigh(ACCOUNT_LOCK, length, wanted) : 0;
}

void locks_record(JNIEnv *env, jobject lock, const Observation *wait, const Stack *frames) {
    jvmtiEnv *jvmti = jvm_tool();
    jclass class = (*env)->GetObjectClass(env, lock);
    char *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    observer_record_frames(wait, frames, signature);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    (*env)->DeleteLocalRef(env, class);
}

void JNICALL locks_on_contention(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object) {
    Address self = thread_current();
    MonitorOwner owner = self ? monitor_owner(self, address_of_object(object)) : (MonitorOwner){0};
    uint64_t start = clock_now();
    pid_t tid = owner.clue ? observer_find_holder(owner.clue) : owner.tid;
    uint64_t holder = tid ? IS_TID | (uint64_t)tid : owner.java_id;
    Contention *note = &contentions[jvm_thread_id(env, thread) % CONTENTIONS];
    note->holder = holder;
    note->monitor = owner.monitor;
    note->seal = holder ^ owner.monitor ^ start;
    /* Given NULL for the thread, JDK 21 waits for all virtual threads to finish mounting, which can deadlock.
     */
    (*jvmti)->SetThreadLocalStorage(jvmti, thread, (void *)start);
}

/* This runs with the monitor held, so all but the recorded waits must be quick. */
void JNICALL locks_on_entry(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object) {
    void *stored = NULL;
    (*jvmti)->GetThreadLocalStorage(jvmti, NULL, &stored);
    uint64_t start = (uint64_t)stored, length = clock_now() - start;
    Observation sample = {OBSERVED_MONITOR, .weight = start ? locks_weigh(length) : 0, .wait.length = length};
    (*jvmti)->SetThreadLocalStorage(jvmti, thread, NULL);
    if (!sample.weight) {
        return;
    }
    const Contention *note = &contentions[jvm_thread_id(env, thread) % CONTENTIONS];
    uint64_t holder = note->holder, monitor = note->monitor;
    if ((holder ^ monitor ^ start) == note->seal) {
        sample.wait.address = monitor;
        sample.wait.holder_tid = holder & IS_TID ? (pid_t)(holder & ~IS_TID) : 0;
        sample.wait.holder_java_id = holder & IS_TID ? 0 : holder;
    }
    locks_record(env, object, &sample, &(Stack){0});
}
