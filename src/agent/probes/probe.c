#include "agent/probes/probe.h"

#include "agent/buffer/producer.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/sources/waits/unmounting.h"
#include "os/clock.h"

#define EMBED(name, path)                                                                                      \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" PROBE_FOLDER path "\"\n" #name                       \
            "_end:\n.popsection");                                                                             \
    extern const jbyte name[] __attribute__((visibility("hidden"))),                                           \
        name##_end[] __attribute__((visibility("hidden")))

EMBED(probe_bytes, "/" PROBE_CLASS ".class");
EMBED(binder_bytes, "/JplumbBinder.class");

static jclass binder_class, probe_class, class_class;
static jmethodID binder_method, for_name;
static bool is_defined;
static void *unbound;
static _Atomic uint64_t every, calls, began;
static _Atomic uint16_t serial;

void probe_start(uint64_t since, uint64_t wanted) {
    began = since;
    every = wanted;
}

void probe_stop(void) {
    probe_start(UINT64_MAX, 0);
    serial++;
    calls = 0;
}

uint16_t probe_serial(void) {
    return serial;
}

void probe_count(uint32_t probes) {
    uint64_t period = every;
    if (period == 1 || (period && ++calls % period == 0)) {
        producer_record_call(&(Event){OBSERVED_EVENT, .weight = 1}, probes);
    }
}

void probe_trace(uint64_t start, uint64_t length, uint32_t probes) {
    if (start >= began && length <= clock_now() - start) {
        producer_record_call(&(Event){OBSERVED_CALL, .time = start + length, .weight = 1, .length = length},
                             probes);
    }
}

static void JNICALL on_count(JNIEnv *env, jclass class, jint of_probe) {
    (void)env, (void)class;
    if ((uint16_t)of_probe == serial) {
        probe_count(1);
    }
}

/* System.nanoTime reads the same clock as clock_now. */
static void JNICALL on_trace(JNIEnv *env, jclass class, jlong start, jlong length, jint of_probe) {
    (void)env, (void)class;
    if ((uint16_t)of_probe == serial) {
        probe_trace((uint64_t)start, (uint64_t)length, 2);
    }
}

static void JNICALL on_bind(JNIEnv *env, jclass class, jlong binder) {
    (void)class;
    ((void (*)(JNIEnv *))binder)(env);
}

/* The JVM would refuse a second definition, when a later step has failed and is tried again. */
static jclass define_once(JNIEnv *env, jclass *kept, const jbyte *bytes, const jbyte *end) {
    if (!*kept) {
        jclass class = (*env)->DefineClass(env, NULL, NULL, bytes, (jsize)((uintptr_t)end - (uintptr_t)bytes));
        *kept = class ? (*env)->NewGlobalRef(env, class) : NULL;
    }
    return *kept;
}

static void define_probe_class(JNIEnv *env) {
    static const JNINativeMethod natives[] = {{"count", "(I)V", on_count},
                                              {"trace", "(JJI)V", on_trace},
                                              {"unmounting", "()J", unmounting_begins},
                                              {"mounted", "(JJI)V", unmounting_ends}};
    jvm_find_class(env, &class_class, "java/lang/Class");
    for_name = class_class
                   ? (*env)->GetStaticMethodID(env, class_class, "forName",
                                               "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")
                   : NULL;
    jclass class = for_name ? define_once(env, &probe_class, probe_bytes, probe_bytes_end) : NULL;
    jmethodID count = class ? (*env)->GetStaticMethodID(env, class, "count", "(I)V") : NULL;
    unbound = method_native_function(count);
    is_defined = unbound && (*env)->RegisterNatives(env, class, natives, COUNT_OF(natives)) == JNI_OK;
}

bool probe_define(JNIEnv *env, Error *error) {
    if (!is_defined) {
        jclass class = define_once(env, &binder_class, binder_bytes, binder_bytes_end);
        binder_method = class ? (*env)->GetStaticMethodID(env, class, "run", "(J)V") : NULL;
        if (binder_method &&
            (*env)->RegisterNatives(env, class, &(JNINativeMethod){"call", "(J)V", on_bind}, 1) == JNI_OK) {
            probe_as_boot_loader(env, define_probe_class);
        }
        (*env)->ExceptionClear(env);
    }
    return is_defined || fail(error, "the Java heap is full, or the JVM refuses jplumb's class of probes");
}

void probe_as_boot_loader(JNIEnv *env, void (*binder)(JNIEnv *env)) {
    (*env)->CallStaticVoidMethod(env, binder_class, binder_method, (jlong)binder);
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionClear(env);
        notice("the JVM threw an exception while classes were changed, and some were left as they were");
    }
}

/* Once a loader has answered, the JVM remembers that, and a probe never has to ask it. */
bool probe_is_visible(JNIEnv *env, jobject loader) {
    static _Thread_local bool is_asking; /* the loader can load a class to answer */
    if (!loader || is_asking) {
        return !loader;
    }
    if ((*env)->PushLocalFrame(env, 4) != JNI_OK) {
        (*env)->ExceptionClear(env);
        return false;
    }
    is_asking = true;
    jstring name = (*env)->NewStringUTF(env, "java.lang.JplumbProbe");
    jobject found =
        name ? (*env)->CallStaticObjectMethod(env, class_class, for_name, name, JNI_FALSE, loader) : NULL;
    (*env)->ExceptionClear(env);
    (*env)->PopLocalFrame(env, NULL);
    is_asking = false;
    return found != NULL;
}

void *probe_unbound_function(void) {
    return unbound;
}
