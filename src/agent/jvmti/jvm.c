#include "agent/jvmti/jvm.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/hotspot/code.h"
#include "agent/hotspot/compilers.h"
#include "agent/hotspot/debug_non_safepoints.h"
#include "agent/hotspot/flags.h"
#include "agent/hotspot/threads.h"
#include "agent/jvmti/main_class.h"
#include "base/hash.h"
#include "os/clock.h"

/* Global, because there is one JVM, and these are valid for as long as it runs. */
static struct {
    /* Set by jvm_open and jvm_prepare. */
    JavaVM *java_vm;
    jvmtiEnv *jvmti;
    jfieldID java_thread_field, id_field, name_field;
    jthreadGroup system_group;
    JvmFacts facts;
    bool was_running;
    jclass(JNICALL *find_boot_class)(JNIEnv *env, const char *name);
    jlong(JNICALL *total_memory)(void);
    jlong(JNICALL *free_memory)(void);
    jlong(JNICALL *max_memory)(void);

    /* Looked up when first needed. */
    jclass virtual_class;
    _Atomic jfieldID carrier_field;
} process;

static unsigned jvmti_major_version(void) {
    jint version = 0;
    (*process.jvmti)->GetVersionNumber(process.jvmti, &version);
    return (unsigned)((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR);
}

static bool load_layout(Error *error) {
    Dl_info library;
    void *some_function = (void *)(*process.java_vm)->GetEnv;
    void *handle = dladdr(some_function, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    VmStructs structs;
    bool loaded = (handle || fail(error, "cannot find libjvm.so")) && vmstructs_open(&structs, handle, error) &&
                  layout_load(&structs, jvmti_major_version(), error);
    *(void **)&process.find_boot_class = handle ? dlsym(handle, "JVM_FindClassFromBootLoader") : NULL;
    *(void **)&process.total_memory = handle ? dlsym(handle, "JVM_TotalMemory") : NULL;
    *(void **)&process.free_memory = handle ? dlsym(handle, "JVM_FreeMemory") : NULL;
    *(void **)&process.max_memory = handle ? dlsym(handle, "JVM_MaxMemory") : NULL;
    loaded = loaded && (process.find_boot_class || fail(error, "this JVM lacks JVM_FindClassFromBootLoader"));
    vm.some_function = (Address)some_function;
    guard_add_permanent_library(vm.some_function);
    guard_add_permanent_library((Address)dlsym(RTLD_NEXT, "getpid"));
    return loaded;
}

/* Call after the JVM has installed its signal handlers. With -Xcheck:jni it would report ours on standard
 * output. */
static void install_guard(void) {
    guard_install(flag_is_on("CheckJNICalls") ? 0 : vm.some_function);
}

HeapUsage jvm_heap_usage(void) {
    if (!process.total_memory || !process.free_memory || !process.max_memory) {
        return (HeapUsage){0};
    }
    jlong committed = process.total_memory(), used = committed - process.free_memory();
    return (HeapUsage){used > 0 ? (uint64_t)used : 0, (uint64_t)committed, (uint64_t)process.max_memory()};
}

jvmtiEnv *jvm_tool(void) {
    return process.jvmti;
}

bool jvm_was_running(void) {
    return process.was_running;
}

JNIEnv *jvm_current_env(void) {
    JNIEnv *env = NULL;
    return (*process.java_vm)->GetEnv(process.java_vm, (void **)&env, JNI_VERSION_1_6) == JNI_OK ? env : NULL;
}

void jvm_set_event(jvmtiEvent event, bool enabled) {
    (*process.jvmti)
        ->SetEventNotificationMode(process.jvmti, enabled ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
}

/* JNI's FindClass asks the loader of whoever called us, which may be locked by a thread that waits for us. */
jclass jvm_boot_class(JNIEnv *env, const char *name) {
    return process.find_boot_class(env, name);
}

/* Makes no Java object and calls no Java code, as the heap may be full. */
static void describe_exception(JNIEnv *env, jthrowable thrown, Error *error) {
    jclass class = (*env)->GetObjectClass(env, thrown);
    jfieldID field = (*env)->GetFieldID(env, class, "detailMessage", "Ljava/lang/String;");
    (*env)->ExceptionClear(env);
    jstring string = field ? (*env)->GetObjectField(env, thrown, field) : NULL;
    const char *message = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    char *name = NULL;
    (*process.jvmti)->GetClassSignature(process.jvmti, class, &name, NULL);
    if (message && (strstr(message, "Java heap space") || strstr(message, "GC overhead"))) {
        error_set(error, "the Java heap is full");
    } else {
        error_set(error, "the JVM threw %.*s%s%s", name ? (int)strlen(name) - 2 : 0, name ? name + 1 : "",
                  message ? ": " : "", message ? message : "");
    }
    if (message) {
        (*env)->ReleaseStringUTFChars(env, string, message);
    }
    (*process.jvmti)->Deallocate(process.jvmti, (unsigned char *)name);
    (*env)->DeleteLocalRef(env, string);
    (*env)->DeleteLocalRef(env, class);
}

bool jvm_take_exception(JNIEnv *env, Error *error) {
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    if (thrown) {
        (*env)->ExceptionClear(env);
        describe_exception(env, thrown, error);
        (*env)->ExceptionClear(env);
        (*env)->DeleteLocalRef(env, thrown);
    }
    return thrown != NULL;
}

/* Callbacks on several threads can be the first to need a class. */
jclass jvm_need_class(JNIEnv *env, jclass *kept, const char *name, Error *error) {
    jclass known = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (!known) {
        jclass class = jvm_boot_class(env, name);
        if (!jvm_take_exception(env, error) && !class) {
            error_set(error, "this JVM lacks the class %s", name);
        }
        if (class) {
            __atomic_store_n(kept, known = (*env)->NewGlobalRef(env, class), __ATOMIC_RELEASE);
            (*env)->DeleteLocalRef(env, class);
        }
    }
    return known;
}

jclass jvm_find_class(JNIEnv *env, jclass *kept, const char *name) {
    jclass known = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    return known ? known : jvm_need_class(env, kept, name, &(Error){""});
}

jthread jvm_current_thread(void) {
    jthread thread = NULL;
    (*process.jvmti)->GetCurrentThread(process.jvmti, &thread);
    return thread;
}

Address jvm_java_thread(JNIEnv *env, jthread thread) {
    return thread ? (Address)(*env)->GetLongField(env, thread, process.java_thread_field) : 0;
}

bool jvm_thread_is_virtual(JNIEnv *env, jthread thread) {
    return vm.virtual.vthread && !jvm_java_thread(env, thread) &&
           jvm_find_class(env, &process.virtual_class, "java/lang/VirtualThread") &&
           (*env)->IsInstanceOf(env, thread, process.virtual_class);
}

uint64_t jvm_thread_id(JNIEnv *env, jthread thread) {
    return (uint64_t)(*env)->GetLongField(env, thread, process.id_field);
}

jstring jvm_thread_name(JNIEnv *env, jthread thread) {
    return (*env)->GetObjectField(env, thread, process.name_field);
}

static void read_property(const char *name, char *text, size_t capacity) {
    char *value = NULL;
    if ((*process.jvmti)->GetSystemProperty(process.jvmti, name, &value) == JVMTI_ERROR_NONE) {
        snprintf(text, capacity, "%s", value);
        (*process.jvmti)->Deallocate(process.jvmti, (unsigned char *)value);
    }
}

bool jvm_open(JavaVM *java_vm, bool running, const jvmtiEventCallbacks *callbacks, Error *error) {
    process.java_vm = java_vm;
    process.was_running = running;
    if ((*process.java_vm)->GetEnv(process.java_vm, (void **)&process.jvmti, JVMTI_VERSION_1_0) != JNI_OK) {
        return fail(error, "this JVM has no JVMTI");
    }
    if (!load_layout(error)) {
        return false;
    }
    read_property("java.vm.version", process.facts.version, sizeof process.facts.version);
    if (running) {
        install_guard();
    }
    if (running && !code_init(error)) {
        return false;
    }
    compilers_init(process.facts.version, running);
    if (running) {
        debug_non_safepoints_watch();
    }
    process.facts.start_time = proc_start_time(0) / MILLISECOND;
    process.facts.instance = hash_word(clock_read(CLOCK_REALTIME), hash_word(0, clock_now())) >> 1;
    (*process.jvmti)->SetEventCallbacks(process.jvmti, callbacks, sizeof *callbacks);
    jvm_set_event(JVMTI_EVENT_VM_INIT, true);
    jvm_set_event(JVMTI_EVENT_VM_DEATH, true);
    return true;
}

static jfieldID long_field(JNIEnv *env, jclass class, const char *name) {
    jfieldID field = class ? (*env)->GetFieldID(env, class, name, "J") : NULL;
    (*env)->ExceptionClear(env);
    return field;
}

jthread jvm_carrier_of(JNIEnv *env, jthread thread) {
    if (!jvm_thread_is_virtual(env, thread)) {
        return thread;
    }
    if (!process.carrier_field) {
        process.carrier_field =
            (*env)->GetFieldID(env, (*env)->GetObjectClass(env, thread), "carrierThread", "Ljava/lang/Thread;");
        (*env)->ExceptionClear(env);
    }
    return process.carrier_field ? (*env)->GetObjectField(env, thread, process.carrier_field) : NULL;
}

/* Some programs wait until no other thread is in their thread group, so ours joins the system group. */
static void find_system_group(JNIEnv *env) {
    jint count = 0;
    jthreadGroup *groups = NULL;
    if ((*process.jvmti)->GetTopThreadGroups(process.jvmti, &count, &groups) == JVMTI_ERROR_NONE) {
        process.system_group = count ? (*env)->NewGlobalRef(env, groups[0]) : NULL;
        (*process.jvmti)->Deallocate(process.jvmti, (unsigned char *)groups);
    }
}

static void find_main_class(JNIEnv *env) {
    char command[PATH_MAX] = "", class_path[PATH_MAX] = "";
    read_property("sun.java.command", command, sizeof command);
    read_property("java.class.path", class_path, sizeof class_path);
    main_class_find(env, jvm_boot_class, command, class_path, process.facts.main_class,
                    sizeof process.facts.main_class);
}

bool jvm_prepare(JNIEnv *env, Error *error) {
    jthread current = NULL;
    jclass thread_class = jvm_boot_class(env, "java/lang/Thread");
    process.java_thread_field = long_field(env, thread_class, "eetop");
    process.id_field = long_field(env, thread_class, "tid");
    process.name_field =
        process.id_field ? (*env)->GetFieldID(env, thread_class, "name", "Ljava/lang/String;") : NULL;
    (*env)->ExceptionClear(env);
    if (!process.java_thread_field || !process.name_field ||
        (*process.jvmti)->GetCurrentThread(process.jvmti, &current) != JVMTI_ERROR_NONE) {
        return fail(error, "this JVM's layout is unknown: java.lang.Thread lacks %s",
                    process.name_field ? "eetop"
                    : process.id_field ? "a name of type String"
                                       : "tid");
    }
    install_guard();
    if (!threads_init(jvm_java_thread(env, jvm_carrier_of(env, current)), (Address)env, error) ||
        (!process.was_running && !code_init(error))) {
        return false;
    }
    debug_non_safepoints_watch();
    find_system_group(env);
    read_property("java.vm.name", process.facts.name, sizeof process.facts.name);
    find_main_class(env);
    jvm_set_event(JVMTI_EVENT_THREAD_START, true);
    jvm_set_event(JVMTI_EVENT_THREAD_END, true);
    return true;
}

const JvmFacts *jvm_facts(void) {
    return &process.facts;
}

JvmIdentity jvm_identity(void) {
    return (JvmIdentity){getpid(), process.facts.start_time};
}

bool jvm_push_large_frame(JNIEnv *env) {
    enum { MOST_JNI_ALLOWS = 65000 };
    bool pushed = (*env)->PushLocalFrame(env, MOST_JNI_ALLOWS) == JNI_OK;
    (*env)->ExceptionClear(env);
    return pushed;
}

static pid_t tid_of(Address java_thread) {
    guard_begin();
    pid_t tid = thread_tid(java_thread);
    guard_end();
    return tid;
}

pid_t jvm_thread_tid(JNIEnv *env, jthread thread) {
    return tid_of(jvm_java_thread(env, thread));
}

/* Avoids GetThreadInfo, because from JDK 21 on each call of that visits every thread. */
void jvm_describe_thread(JNIEnv *env, jthread thread, JavaThreadVisitor visit) {
    jstring string = jvm_thread_name(env, thread);
    const char *name = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    if (string && !name) {
        (*env)->ExceptionClear(env);
    }
    Address address = jvm_java_thread(env, thread);
    pid_t tid = tid_of(address);
    /* A thread clears `eetop` before its JavaThread is freed. If that is still set, the tid is valid. */
    if (tid && jvm_java_thread(env, thread)) {
        visit(&(JavaThread){tid, name ? name : "", jvm_thread_id(env, thread), address});
    }
    if (name) {
        (*env)->ReleaseStringUTFChars(env, string, name);
    }
    (*env)->DeleteLocalRef(env, string);
}

void jvm_describe_threads(JNIEnv *env, bool (*wanted)(pid_t tid), JavaThreadVisitor visit) {
    jint count = 0;
    jthread *threads = NULL;
    if (!jvm_push_large_frame(env)) {
        return;
    }
    if ((*process.jvmti)->GetAllThreads(process.jvmti, &count, &threads) == JVMTI_ERROR_NONE) {
        for (jint i = 0; i < count; i++) {
            if (wanted(jvm_thread_tid(env, threads[i]))) {
                jvm_describe_thread(env, threads[i], visit);
            }
        }
        (*process.jvmti)->Deallocate(process.jvmti, (unsigned char *)threads);
    }
    (*env)->PopLocalFrame(env, NULL);
}

JNIEnv *jvm_attach_daemon(const char *name) {
    JNIEnv *env = NULL;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, (char *)name, process.system_group};
    return (*process.java_vm)->AttachCurrentThreadAsDaemon(process.java_vm, (void **)&env, &arguments) == JNI_OK
               ? env
               : NULL;
}

void jvm_detach(void) {
    (*process.java_vm)->DetachCurrentThread(process.java_vm);
}
