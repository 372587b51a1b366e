#include "agent/sources/waits/parking.h"

#include <dlfcn.h>

#include "agent/hotspot/layout.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/probes/probe.h"
#include "agent/sources/waits/open_waits.h"
#include "os/clock.h"

#define CONCURRENT "java/util/concurrent/"

typedef void(JNICALL *Park)(JNIEnv *, jobject, jboolean, jlong);

/* Parking on these is waiting for a lock, as is parking on a synchronizer that has an owner. All else is
 * idling. */
static const char *const lock_names[] = {CONCURRENT "locks/ReentrantLock$Sync",
                                         CONCURRENT "locks/ReentrantReadWriteLock$Sync",
                                         CONCURRENT "Semaphore$Sync", CONCURRENT "locks/StampedLock"};

/* Global, because Unsafe.park stays bound to our function for the life of the process. */
static struct {
    jclass lock_classes[COUNT_OF(lock_names)], ownable_class, thread_class, unsafe_class;
    jfieldID blocker_field, owner_field;
    Park jvm_park;
    bool is_bound;
} process;

jobject parking_find_lock(JNIEnv *env, jthread thread, OpenWait *wait) {
    jobject blocker = (*env)->GetObjectField(env, thread, process.blocker_field);
    bool is_ownable = blocker && (*env)->IsInstanceOf(env, blocker, process.ownable_class);
    jthread owner = is_ownable ? (*env)->GetObjectField(env, blocker, process.owner_field) : NULL;
    bool is_lock = owner || (blocker && wait->kind == WAIT_PARK);
    for (size_t i = 0; blocker && !is_lock && i < COUNT_OF(process.lock_classes); i++) {
        is_lock = (*env)->IsInstanceOf(env, blocker, process.lock_classes[i]);
    }
    if (!is_lock) {
        (*env)->DeleteLocalRef(env, blocker);
        return NULL;
    }
    wait->kind = WAIT_PARK;
    wait->has_owner_field = is_ownable;
    wait->holder_java_id = owner ? jvm_thread_id(env, owner) : 0;
    return blocker;
}

static void JNICALL jplumb_park(JNIEnv *env, jobject unsafe, jboolean is_absolute, jlong timeout) {
    atomic_thread_fence(memory_order_acquire); /* pairs with the fence in bind */
    EndedWait ended = {.timeout = (uint64_t)timeout, .is_absolute = is_absolute};
    jthread thread = waits_since.lock ? jvm_current_thread() : NULL;
    ended.lock = thread ? parking_find_lock(env, thread, &ended.wait) : NULL;
    if (ended.lock) {
        ended.wait.java_id = jvm_thread_id(env, thread);
        ended.wait.start = clock_now();
        open_waits_begin(env, thread, ended.lock, &ended.wait);
    }
    process.jvm_park(env, unsafe, is_absolute, timeout);
    if (ended.lock) {
        open_waits_end(env, &ended);
    }
}

static void bind(JNIEnv *env, void *unused) {
    (void)unused;
    atomic_thread_fence(memory_order_release);
    process.is_bound = (*env)->RegisterNatives(env, process.unsafe_class,
                                               &(JNINativeMethod){"park", "(ZJ)V", jplumb_park}, 1) == JNI_OK;
}

static bool find_field(JNIEnv *env, jclass class, const char *name, const char *type, jfieldID *field,
                       Error *error) {
    *field = (*env)->GetFieldID(env, class, name, type);
    return !jvm_take_exception(env, error);
}

static bool find_jvm_park(JNIEnv *env, Error *error) {
    const char *name = vm.has.internal_unsafe ? "jdk/internal/misc/Unsafe" : "sun/misc/Unsafe";
    if (!jvm_need_class(env, &process.unsafe_class, name, error)) {
        return false;
    }
    jmethodID id = (*env)->GetMethodID(env, process.unsafe_class, "park", "(ZJ)V");
    if (jvm_take_exception(env, error)) {
        return false;
    }
    void *function = method_native_function(env, id);
    Dl_info library; /* the JVM's, or that of another profiler that has done the same */
    process.jvm_park = function && dladdr(function, &library) ? (Park)function : NULL;
    return process.jvm_park || fail(error, "this JVM parks threads in an unknown way");
}

/* Each step can be repeated, as any can fail while the heap is full. */
bool parking_intercept(JNIEnv *env, Error *error) {
    if (process.is_bound) {
        return true;
    }
    bool found = probe_define(env, error) && find_jvm_park(env, error);
    for (size_t i = 0; found && i < COUNT_OF(lock_names); i++) {
        found = jvm_need_class(env, &process.lock_classes[i], lock_names[i], error);
    }
    if (found &&
        jvm_need_class(env, &process.ownable_class, CONCURRENT "locks/AbstractOwnableSynchronizer", error) &&
        jvm_need_class(env, &process.thread_class, "java/lang/Thread", error) &&
        find_field(env, process.ownable_class, "exclusiveOwnerThread", "Ljava/lang/Thread;",
                   &process.owner_field, error) &&
        find_field(env, process.thread_class, "parkBlocker", "Ljava/lang/Object;", &process.blocker_field,
                   error)) {
        error_set(error, "the JVM refuses to bind Unsafe.park");
        probe_as_boot_loader(env, bind, NULL);
    }
    return process.is_bound;
}
