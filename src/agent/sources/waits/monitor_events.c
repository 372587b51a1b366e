#include "agent/sources/waits/monitor_events.h"

#include "agent/buffer/producer.h"
#include "agent/hotspot/checks.h"
#include "agent/hotspot/heap.h"
#include "agent/hotspot/monitors.h"
#include "agent/hotspot/threads.h"
#include "agent/jvmti/jvm.h"
#include "agent/sources/waits/holders.h"
#include "agent/sources/waits/open_waits.h"
#include "os/clock.h"

/* Global, because it mirrors which events are enabled in the process's one JVMTI environment. */
static struct {
    bool sees_entering; /* MonitorContendedEnter and MonitorContendedEntered */
    bool sees_waiting;  /* MonitorWait and MonitorWaited */
    bool is_checked;
} process;

static bool ask_for_monitor_events(void) {
    jvmtiCapabilities needed = {.can_generate_monitor_events = 1};
    return (*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE;
}

/* JNI gives every object that it locks a monitor. A collector can move the object meanwhile, so a failure is
 * tried again. */
static bool check_monitors(JNIEnv *env, Error *error) {
    bool passes = process.is_checked;
    for (int tries = 0; !passes && tries < SELF_CHECK_TRIES; tries++) {
        jobject object = (*env)->NewByteArray(env, 0);
        if (jvm_take_exception(env, error)) {
            return false;
        }
        if ((*env)->MonitorEnter(env, object) == JNI_OK) {
            guard_begin();
            passes = monitor_check_held(heap_from_stack(address_of_object(object)), thread_current());
            guard_end();
            (*env)->MonitorExit(env, object);
        }
        (*env)->DeleteLocalRef(env, object);
    }
    process.is_checked = passes;
    return passes || fail_self_check(error, "monitors");
}

bool monitor_events_prepare(JNIEnv *env, Error *error) {
    return (ask_for_monitor_events() || fail(error, "the JVM does not report contended monitors")) &&
           check_monitors(env, error);
}

static void set_events(bool *are_on, bool wanted, jvmtiEvent begins, jvmtiEvent ends) {
    if (wanted != *are_on && ask_for_monitor_events()) {
        jvm_set_event(ends, wanted);
        jvm_set_event(begins, wanted);
        *are_on = wanted;
    }
}

void monitor_events_update(bool with_virtual_threads) {
    bool for_wall = waits_since.wall && with_virtual_threads && monitors_unmount();
    set_events(&process.sees_entering, waits_since.lock || for_wall, JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
               JVMTI_EVENT_MONITOR_CONTENDED_ENTERED);
    set_events(&process.sees_waiting, for_wall, JVMTI_EVENT_MONITOR_WAIT, JVMTI_EVENT_MONITOR_WAITED);
}

static bool will_unmount(JNIEnv *env, jthread thread) {
    return monitors_unmount() && jvm_thread_is_virtual(env, thread);
}

/* A virtual thread can change carrier while it waits, so the start is kept in the JVM's storage for the thread.
 * Given NULL for the thread, JDK 21 waits for all virtual threads to finish mounting, which can deadlock. */
static void begin(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, OpenWait wait) {
    wait.java_id = jvm_thread_id(env, thread);
    wait.start = clock_now();
    (*jvmti)->SetThreadLocalStorage(jvmti, thread, (void *)wait.start);
    open_waits_begin(env, thread, NULL, &wait);
}

/* This runs with the monitor held, so all but the recorded waits must be quick. */
static void end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, EndedWait ended) {
    void *start = NULL;
    (*jvmti)->GetThreadLocalStorage(jvmti, NULL, &start);
    (*jvmti)->SetThreadLocalStorage(jvmti, thread, NULL);
    ended.wait.java_id = jvm_thread_id(env, thread);
    ended.wait.start = (uint64_t)start;
    open_waits_end(env, &ended);
}

/* The thread that owns a monitor, or 0. */
static pid_t find_holder(MonitorOwner owner) {
    const SampleBuffers *buffers = producer_enter();
    if (!buffers) {
        return 0;
    }
    pid_t found = buffers->threads.slots[holder_find_slot(&buffers->threads, owner)].tid;
    producer_leave();
    return found;
}

static void JNICALL on_contention(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object) {
    (void)object;
    OpenWait wait = {.kind = WAIT_MONITOR, .is_unmounted = will_unmount(env, thread)};
    if (waits_since.lock || wait.is_unmounted) {
        guard_begin();
        wait.monitor = monitor_pending(thread_current());
        MonitorOwner owner = monitor_owner(wait.monitor);
        wait.holder_java_id = owner.java_id;
        wait.holder_tid = owner.lock_hint ? find_holder(owner) : thread_tid(owner.java_thread);
        guard_end();
        begin(jvmti, env, thread, wait);
    }
}

static void JNICALL on_entry(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object) {
    EndedWait ended = {{.kind = WAIT_MONITOR, .is_unmounted = will_unmount(env, thread)}, .lock = object};
    if (waits_since.lock || ended.wait.is_unmounted) {
        end(jvmti, env, thread, ended);
    }
}

static void JNICALL on_wait(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jlong timeout) {
    (void)object, (void)timeout;
    if (will_unmount(env, thread)) {
        begin(jvmti, env, thread, (OpenWait){.kind = WAIT_IDLE, .is_unmounted = true});
    }
}

static void JNICALL on_waited(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object,
                              jboolean timed_out) {
    (void)object, (void)timed_out;
    if (will_unmount(env, thread)) {
        end(jvmti, env, thread, (EndedWait){.wait = {.kind = WAIT_IDLE, .is_unmounted = true}});
    }
}

void monitor_events_set_callbacks(jvmtiEventCallbacks *callbacks) {
    callbacks->MonitorContendedEnter = on_contention;
    callbacks->MonitorContendedEntered = on_entry;
    callbacks->MonitorWait = on_wait;
    callbacks->MonitorWaited = on_waited;
}
