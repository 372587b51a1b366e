#include "agent/sources/waits/unmounting.h"

#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/probes/instrumentation.h"
#include "agent/probes/probe.h"
#include "agent/sources/waits/open_waits.h"
#include "agent/sources/waits/parking.h"
#include "os/clock.h"

/* The probe keeps only a wait's start time, so this flag goes into its lowest bit. */
#define WAITS_FOR_LOCK UINT64_C(1)

bool unmounting_is_possible(JNIEnv *env) {
    jclass class = vm.virtual.vthread ? jvm_boot_class(env, "java/lang/VirtualThread") : NULL;
    bool is_in_use = class && class_is_initialised(class);
    (*env)->ExceptionClear(env);
    (*env)->DeleteLocalRef(env, class);
    return is_in_use;
}

/* Returns what it parks on, if that is a lock. */
static jobject describe_wait(JNIEnv *env, jthread thread, OpenWait *wait) {
    wait->java_id = jvm_thread_id(env, thread);
    wait->is_unmounted = true;
    return waits_since.lock ? parking_find_lock(env, thread, wait) : NULL;
}

static jlong JNICALL on_unmounting(JNIEnv *env, jclass class) {
    (void)class;
    OpenWait wait = {.start = clock_now() & ~WAITS_FOR_LOCK};
    jthread thread = waits_since.lock || waits_since.wall ? jvm_current_thread() : NULL;
    if (thread) {
        jobject lock = describe_wait(env, thread, &wait);
        wait.start |= lock ? WAITS_FOR_LOCK : 0;
        open_waits_begin(env, thread, lock, &wait);
    }
    return (jlong)wait.start;
}

static void JNICALL on_mounted(JNIEnv *env, jclass class, jlong start, jlong threshold, jint serial) {
    (void)class, (void)threshold, (void)serial;
    EndedWait ended = {
        {.start = (uint64_t)start, .kind = (uint64_t)start & WAITS_FOR_LOCK ? WAIT_PARK : WAIT_IDLE},
        .probes = 1};
    jthread thread = waits_since.lock || waits_since.wall ? jvm_current_thread() : NULL;
    if (thread) {
        ended.lock = describe_wait(env, thread, &ended.wait);
        ended.wait.holder_java_id = 0; /* the table has the holder from the wait's beginning */
        open_waits_end(env, &ended);
    }
}

bool unmounting_prepare(JNIEnv *env, Error *error) {
    static const JNINativeMethod natives[] = {{"unmounting", "()J", on_unmounting},
                                              {"mounted", "(JJI)V", on_mounted}};
    return instrumentation_prepare(env, error) && probe_bind(env, NULL, natives, COUNT_OF(natives), error);
}

void unmounting_start(void) {
    static const ProbeSet probes = {{.enter = "unmounting", .exit = "mounted"}, .is_built_in = true};
    instrumentation_add(&probes, "java.lang.VirtualThread.yieldContinuation");
}
