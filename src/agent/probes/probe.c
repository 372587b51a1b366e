#include "agent/probes/probe.h"

#include <stdatomic.h>

#include "agent/hotspot/checks.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"

#define CANNOT_CALL "the JVM refuses to run jplumb's probe class"

EMBED_PROBE_CLASS(probe_class, PROBE_CLASS);
EMBED_PROBE_CLASS(binder_class, "JplumbBinder");

/* Global, because a class of the boot loader stays for as long as the JVM does. */
static struct {
    jclass class_class;
    jmethodID binder_method, for_name;
    void *unbound_function; /* not NULL once PROBE_CLASS is defined */
    _Atomic uint16_t serial;
} process;

typedef struct {
    void (*function)(JNIEnv *env, void *argument);
    void *argument;
} BootCall;

typedef struct {
    ProbeClass *class;
    const JNINativeMethod *natives;
    size_t count;
    Error *error;
    bool is_done;
} NativeBinding;

uint16_t probe_serial(void) {
    return process.serial;
}

void probe_next_serial(void) {
    process.serial++;
}

static void JNICALL on_boot_call(JNIEnv *env, jclass class, jlong address) {
    (void)class;
    const BootCall *call = (const BootCall *)address;
    call->function(env, call->argument);
}

void probe_as_boot_loader(JNIEnv *env, void (*function)(JNIEnv *env, void *argument), void *argument) {
    BootCall call = {function, argument};
    (*env)->CallStaticVoidMethod(env, binder_class.defined, process.binder_method, (jlong)&call);
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionClear(env);
        notice("the JVM threw an exception while classes were changed, and some were left as they were");
    }
}

/* The JVM would refuse a second definition, when a later step has failed and is tried again. */
jclass probe_class_define(JNIEnv *env, ProbeClass *class) {
    if (!class->defined) {
        jsize size = (jsize)((uintptr_t) class->end - (uintptr_t) class->bytes);
        jclass local = (*env)->DefineClass(env, NULL, NULL, class->bytes, size);
        class->defined = local ? (*env)->NewGlobalRef(env, local) : NULL;
    }
    return class->defined;
}

static void define_probe_class(JNIEnv *env, void *error) {
    static const char for_name[] = "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;";
    jclass class_class = jvm_need_class(env, &process.class_class, "java/lang/Class", error);
    process.for_name = class_class ? (*env)->GetStaticMethodID(env, class_class, "forName", for_name) : NULL;
    jclass class = process.for_name ? probe_class_define(env, &probe_class) : NULL;
    jmethodID count = class ? (*env)->GetStaticMethodID(env, class, "count", "(I)V") : NULL;
    if (!jvm_take_exception(env, error)) {
        process.unbound_function = method_native_function(env, count);
    }
}

static bool bind_binder(JNIEnv *env, Error *error) {
    static const JNINativeMethod call = {"call", "(J)V", on_boot_call};
    jclass class = probe_class_define(env, &binder_class);
    process.binder_method = class ? (*env)->GetStaticMethodID(env, class, "run", "(J)V") : NULL;
    if (!process.binder_method || (*env)->RegisterNatives(env, class, &call, 1) != JNI_OK) {
        jvm_take_exception(env, error);
        return false;
    }
    return method_native_function(env, (*env)->GetStaticMethodID(env, class, call.name, call.signature)) ==
               call.fnPtr ||
           fail_self_check(error, "native methods");
}

bool probe_define(JNIEnv *env, Error *error) {
    if (process.unbound_function) {
        return true;
    }
    error_set(error, CANNOT_CALL);
    if (bind_binder(env, error)) {
        probe_as_boot_loader(env, define_probe_class, error);
    }
    return process.unbound_function != NULL;
}

/* GetStaticMethodID initialises the class. That can allocate, so it must not be left to the first probe. */
static void bind_natives(JNIEnv *env, void *argument) {
    NativeBinding *binding = argument;
    jclass class = probe_class_define(env, binding->class);
    const JNINativeMethod *first = binding->natives;
    binding->is_done = class && (*env)->GetStaticMethodID(env, class, first->name, first->signature) &&
                       (*env)->RegisterNatives(env, class, first, (jint)binding->count) == JNI_OK;
    jvm_take_exception(env, binding->error);
}

bool probe_bind(JNIEnv *env, ProbeClass *class, const JNINativeMethod *natives, size_t count, Error *error) {
    NativeBinding binding = {class ? class : &probe_class, natives, count, error, false};
    if (!probe_define(env, error)) {
        return false;
    }
    error_set(error, CANNOT_CALL);
    probe_as_boot_loader(env, bind_natives, &binding);
    return binding.is_done;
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
    jobject found = name ? (*env)->CallStaticObjectMethod(env, process.class_class, process.for_name, name,
                                                          JNI_FALSE, loader)
                         : NULL;
    (*env)->ExceptionClear(env);
    (*env)->PopLocalFrame(env, NULL);
    is_asking = false;
    return found != NULL;
}

void *probe_unbound_function(void) {
    return process.unbound_function;
}
