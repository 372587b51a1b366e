#include "agent/sources/waits/preexisting_waits.h"

#include "agent/hotspot/monitors.h"
#include "agent/hotspot/mounted.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/sources/waits/open_waits.h"
#include "agent/sources/waits/parking.h"
#include "os/clock.h"

#define CONTAINER "jdk/internal/vm/ThreadContainer"

enum { LOCAL_REFERENCES = 16, DEEPEST_CONTAINER = 64 };

typedef struct {
    JNIEnv *env;
    uint64_t start;
    bool were_listed_before;
    jmethodID threads, children, iterator, has_next, next, state;
    jobject blocked;
} VirtualThreadListing;

static void add_platform_thread(JNIEnv *env, jthread thread, uint64_t start) {
    OpenWait wait = {jvm_thread_id(env, thread), start, .is_preexisting = true};
    Address java_thread = jvm_java_thread(env, thread);
    MountedThread mounted;
    guard_begin();
    mounted_read(java_thread, &mounted);
    wait.monitor = mounted.is_virtual ? 0 : monitor_pending(java_thread);
    guard_end();
    wait.kind = wait.monitor ? WAIT_MONITOR : WAIT_IDLE;
    jobject lock = wait.monitor ? NULL : parking_find_lock(env, thread, &wait);
    if (wait.kind != WAIT_IDLE) {
        open_waits_begin(env, thread, lock, &wait);
    }
}

/* Only for a pinned thread can we tell which monitor it waits for. If the threads were listed before, the table
 * already covers this one's wall time, by its own entry or by the weight of another's. */
static void add_virtual_thread(const VirtualThreadListing *listing, jthread thread) {
    JNIEnv *env = listing->env;
    OpenWait wait = {jvm_thread_id(env, thread), listing->start, .is_preexisting = true};
    jobject lock = waits_since.lock ? parking_find_lock(env, thread, &wait) : NULL;
    jobject state = lock ? NULL : (*env)->CallObjectMethod(env, thread, listing->state);
    if ((*env)->ExceptionCheck(env)) {
        return;
    }
    wait.kind = state && (*env)->IsSameObject(env, state, listing->blocked) ? WAIT_MONITOR : wait.kind;
    Address carrier = jvm_java_thread(env, jvm_carrier_of(env, thread));
    guard_begin();
    wait.monitor = wait.kind == WAIT_MONITOR ? monitor_pending(carrier) : 0;
    bool is_unseen_by_rounds = !carrier || (monitors_unmount() && monitor_is_blocking(carrier));
    guard_end();
    wait.is_unmounted = is_unseen_by_rounds && !listing->were_listed_before &&
                        waits_find(SECTION_IDLE, wait.java_id) == NO_ENTRY;
    if (wait.is_unmounted || wait.kind != WAIT_IDLE) {
        open_waits_begin(env, thread, lock, &wait);
    }
}

static void visit_stream(const VirtualThreadListing *listing, jobject container, jmethodID getter,
                         unsigned depth) {
    JNIEnv *env = listing->env;
    jobject stream = (*env)->CallObjectMethod(env, container, getter);
    jobject iterator =
        (*env)->ExceptionCheck(env) ? NULL : (*env)->CallObjectMethod(env, stream, listing->iterator);
    while (!(*env)->ExceptionCheck(env) && (waits_since.lock || waits_since.wall) &&
           (*env)->CallBooleanMethod(env, iterator, listing->has_next) && !(*env)->ExceptionCheck(env) &&
           (*env)->PushLocalFrame(env, LOCAL_REFERENCES) == JNI_OK) {
        jobject item = (*env)->CallObjectMethod(env, iterator, listing->next);
        item = (*env)->ExceptionCheck(env) ? NULL : item;
        if (item && getter == listing->threads && jvm_thread_is_virtual(env, item)) {
            add_virtual_thread(listing, item);
        } else if (item && getter == listing->children && depth < DEEPEST_CONTAINER) {
            visit_stream(listing, item, listing->threads, depth);
            if (!(*env)->ExceptionCheck(env)) {
                visit_stream(listing, item, listing->children, depth + 1);
            }
        }
        (*env)->PopLocalFrame(env, NULL);
    }
}

static jmethodID find_method(JNIEnv *env, const char *class_name, const char *name, const char *descriptor) {
    jclass class = (*env)->ExceptionCheck(env) ? NULL : jvm_boot_class(env, class_name);
    return class && !(*env)->ExceptionCheck(env) ? (*env)->GetMethodID(env, class, name, descriptor) : NULL;
}

/* Lists them through the thread containers, as the JDK's thread dumps do. */
static bool add_virtual_threads(JNIEnv *env, uint64_t start, bool were_listed_before) {
    VirtualThreadListing listing = {env, start, .were_listed_before = were_listed_before};
    listing.threads = find_method(env, CONTAINER, "threads", "()Ljava/util/stream/Stream;");
    listing.children = find_method(env, CONTAINER, "children", "()Ljava/util/stream/Stream;");
    listing.iterator = find_method(env, "java/util/stream/BaseStream", "iterator", "()Ljava/util/Iterator;");
    listing.has_next = find_method(env, "java/util/Iterator", "hasNext", "()Z");
    listing.next = find_method(env, "java/util/Iterator", "next", "()Ljava/lang/Object;");
    listing.state = find_method(env, "java/lang/Thread", "getState", "()Ljava/lang/Thread$State;");
    jclass states = listing.state ? jvm_boot_class(env, "java/lang/Thread$State") : NULL;
    jfieldID blocked =
        states ? (*env)->GetStaticFieldID(env, states, "BLOCKED", "Ljava/lang/Thread$State;") : NULL;
    jclass containers = blocked ? jvm_boot_class(env, CONTAINER "s") : NULL;
    jmethodID get_root =
        containers ? (*env)->GetStaticMethodID(env, containers, "root", "()L" CONTAINER ";") : NULL;
    jobject root = get_root ? (*env)->CallStaticObjectMethod(env, containers, get_root) : NULL;
    if ((*env)->ExceptionCheck(env) || !root) {
        return false;
    }
    listing.blocked = (*env)->GetStaticObjectField(env, states, blocked);
    visit_stream(&listing, root, listing.threads, 0);
    if (!(*env)->ExceptionCheck(env)) {
        visit_stream(&listing, root, listing.children, 0);
    }
    return !(*env)->ExceptionCheck(env);
}

void preexisting_waits_add(JNIEnv *env, bool with_virtual_threads, bool were_listed_before) {
    jvmtiEnv *jvmti = jvm_tool();
    uint64_t start = clock_now();
    jint count = 0;
    jthread *threads = NULL;
    if (!jvm_push_large_frame(env)) {
        return;
    }
    if (waits_since.lock && (*jvmti)->GetAllThreads(jvmti, &count, &threads) == JVMTI_ERROR_NONE) {
        for (jint i = 0; i < count; i++) {
            add_platform_thread(env, threads[i], start);
        }
        (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    }
    if (with_virtual_threads && !add_virtual_threads(env, start, were_listed_before)) {
        (*env)->ExceptionClear(env);
        notice("the JDK did not list its virtual threads, so waits that they began earlier are not recorded");
    }
    (*env)->PopLocalFrame(env, NULL);
}
