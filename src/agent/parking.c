#include "agent/parking.h"

#include <dlfcn.h>

#include "agent/jvm.h"
#include "agent/locks.h"
#include "hotspot/layout.h"
#include "os/clock.h"

#define CONCURRENT "java/util/concurrent/"

typedef void(JNICALL *Park)(JNIEnv *, jobject, jboolean, jlong);

/* To park on anything else is to be idle, unless it is a synchronizer with an owner. */
static const char *const lock_names[] = {CONCURRENT "locks/ReentrantLock$Sync",
                                         CONCURRENT "locks/ReentrantReadWriteLock$Sync",
                                         CONCURRENT "Semaphore$Sync", CONCURRENT "locks/StampedLock"};

static jclass lock_classes[COUNT_OF(lock_names)], ownable_class, unsafe_class;
static jfieldID blocker_field, owner_field;
static Park jvm_park;
static bool is_bound;

/* Returns the lock that the calling thread is about to wait for, or NULL. */
static jobject find_lock(JNIEnv *env, uint64_t *holder) {
    jthread thread = NULL;
    (*jvm_tool())->GetCurrentThread(jvm_tool(), &thread);
    jobject blocker = thread ? (*env)->GetObjectField(env, thread, blocker_field) : NULL;
    bool is_ownable = blocker && (*env)->IsInstanceOf(env, blocker, ownable_class);
    jthread owner = is_ownable ? (*env)->GetObjectField(env, blocker, owner_field) : NULL;
    bool is_lock = owner != NULL;
    for (size_t i = 0; blocker && !is_lock && i < COUNT_OF(lock_classes); i++) {
        is_lock = (*env)->IsInstanceOf(env, blocker, lock_classes[i]);
    }
    *holder = owner ? jvm_thread_id(env, owner) : 0;
    return is_lock ? blocker : NULL;
}

static void JNICALL jplumb_park(JNIEnv *env, jobject unsafe, jboolean is_absolute, jlong timeout) {
    Observation sample = {OBSERVED_PARK, .wait = {.timeout = (uint64_t)timeout, .is_absolute = is_absolute}};
    jobject lock = locks_are_recorded() ? find_lock(env, &sample.wait.holder_java_id) : NULL;
    uint64_t start = lock ? clock_now() : 0;
    jvm_park(env, unsafe, is_absolute, timeout);
    if (!lock) {
        return;
    }
    sample.wait.length = clock_now() - start;
    sample.weight = locks_weigh(sample.wait.length);
    if (sample.weight && !(*env)->ExceptionCheck(env)) { /* Thread.stop can have thrown one */
        sample.wait.address = address_of_object(lock);
        locks_record(env, lock, &sample);
    }
}

static void JNICALL bind(JNIEnv *env, jclass binder) {
    (void)binder;
    is_bound = (*env)->RegisterNatives(env, unsafe_class, &(JNINativeMethod){"park", "(ZJ)V", jplumb_park},
                                       1) == JNI_OK;
}

/* The JVM prints a warning on standard output unless the caller's caller is a class of its own loader. This is
 * one: class jplumb.Binder { static native void bind(); static void run() { bind(); } } */
static const char binder_class[] =
    "\xca\xfe\xba\xbe\0\0\0\x34"
    "\0\13"                                                   /* constants 1 to 10: */
    "\1\0\15jplumb/Binder\7\0\1\1\0\20java/lang/Object\7\0\3" /* the class and its superclass */
    "\1\0\4bind\1\0\3()V\14\0\5\0\6\12\0\2\0\7"               /* the method bind */
    "\1\0\3run\1\0\4Code"
    "\x10\x30\0\2\0\4\0\0\0\0\0\2"             /* synthetic and final, with two methods: */
    "\1\10\0\5\0\6\0\0"                        /* bind */
    "\0\10\0\11\0\6\0\1\0\12\0\0\0\20\0\0\0\0" /* run */
    "\0\0\0\4\xb8\0\10\xb1\0\0\0\0"            /* invokestatic, return */
    "\0\0";

static void bind_from_boot_loader(JNIEnv *env) {
    jclass binder = (*env)->DefineClass(env, NULL, NULL, (const jbyte *)binder_class, sizeof binder_class - 1);
    jmethodID run = binder ? (*env)->GetStaticMethodID(env, binder, "run", "()V") : NULL;
    if (run && (*env)->RegisterNatives(env, binder, &(JNINativeMethod){"bind", "()V", bind}, 1) == JNI_OK) {
        (*env)->CallStaticVoidMethod(env, binder, run);
    }
    (*env)->ExceptionClear(env);
}

static jfieldID find_field(JNIEnv *env, jclass class, const char *name, const char *type) {
    jfieldID field = class ? (*env)->GetFieldID(env, class, name, type) : NULL;
    (*env)->ExceptionClear(env);
    return field;
}

/* A jmethodID points to its Method's address, and a native method's function follows the Method. */
static Park find_jvm_park(JNIEnv *env) {
    unsafe_class = jvm_find_class(env, vm.version > 8 ? "jdk/internal/misc/Unsafe" : "sun/misc/Unsafe");
    jmethodID id = unsafe_class ? (*env)->GetMethodID(env, unsafe_class, "park", "(ZJ)V") : NULL;
    (*env)->ExceptionClear(env);
    Address method = load_pointer((Address)id, 0);
    void *function = method ? (void *)load_word(method + vm.method.size) : NULL;
    Dl_info library; /* the JVM's, or that of another profiler that has done the same */
    return function && dladdr(function, &library) ? (Park)function : NULL;
}

bool parking_intercept(JNIEnv *env, Error *error) {
    static bool tried;
    if (!tried) {
        tried = true;
        bool found = (jvm_park = find_jvm_park(env)) != NULL;
        for (size_t i = 0; i < COUNT_OF(lock_names); i++) {
            found &= (lock_classes[i] = jvm_find_class(env, lock_names[i])) != NULL;
        }
        ownable_class = jvm_find_class(env, CONCURRENT "locks/AbstractOwnableSynchronizer");
        owner_field = find_field(env, ownable_class, "exclusiveOwnerThread", "Ljava/lang/Thread;");
        blocker_field =
            find_field(env, jvm_find_class(env, "java/lang/Thread"), "parkBlocker", "Ljava/lang/Object;");
        if (found && owner_field && blocker_field) {
            bind_from_boot_loader(env);
        }
    }
    return is_bound || fail(error, "'lock' does not work here: this JVM's way of parking threads is unknown");
}
