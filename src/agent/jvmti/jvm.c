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
#include "base/hash.h"
#include "os/clock.h"

static JavaVM *the_vm;
static jvmtiEnv *jvmti;
static jfieldID java_thread_field, id_field, name_field;
static jthreadGroup system_group;
static JvmFacts facts;
static bool was_running;
static jclass(JNICALL *find_boot_class)(JNIEnv *env, const char *name);
static jlong(JNICALL *total_memory)(void), (JNICALL * free_memory)(void);

static unsigned jvmti_major_version(void) {
    jint version = 0;
    (*jvmti)->GetVersionNumber(jvmti, &version);
    return (unsigned)((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR);
}

static bool load_layout(Error *error) {
    Dl_info library;
    void *some_function = (void *)(*the_vm)->GetEnv;
    void *handle = dladdr(some_function, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    VmStructs structs;
    bool loaded = (handle || fail(error, "cannot find libjvm.so")) && vmstructs_open(&structs, handle, error) &&
                  layout_load(&structs, jvmti_major_version(), error);
    *(void **)&find_boot_class = handle ? dlsym(handle, "JVM_FindClassFromBootLoader") : NULL;
    *(void **)&total_memory = handle ? dlsym(handle, "JVM_TotalMemory") : NULL;
    *(void **)&free_memory = handle ? dlsym(handle, "JVM_FreeMemory") : NULL;
    loaded = loaded && (find_boot_class || fail(error, "this JVM lacks JVM_FindClassFromBootLoader"));
    vm.some_function = (Address)some_function;
    guard_add_permanent_library(vm.some_function);
    guard_add_permanent_library((Address)dlsym(RTLD_NEXT, "getpid"));
    return loaded;
}

/* Call after the JVM has installed its handlers. With -Xcheck:jni it would report ours on standard output. */
static void install_guard(void) {
    VmFlag checks = flag_find("CheckJNICalls");
    guard_install(checks.value && load_u8(checks.value) ? 0 : vm.some_function);
}

uint64_t jvm_heap_used(void) {
    jlong used = total_memory && free_memory ? total_memory() - free_memory() : 0;
    return used > 0 ? (uint64_t)used : 0;
}

jvmtiEnv *jvm_tool(void) {
    return jvmti;
}

bool jvm_was_running(void) {
    return was_running;
}

JNIEnv *jvm_current_env(void) {
    JNIEnv *env = NULL;
    return (*the_vm)->GetEnv(the_vm, (void **)&env, JNI_VERSION_1_6) == JNI_OK ? env : NULL;
}

void jvm_set_event(jvmtiEvent event, bool enabled) {
    (*jvmti)->SetEventNotificationMode(jvmti, enabled ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
}

/* JNI's FindClass asks the loader of whoever called us, which may be locked by a thread that waits for us. */
jclass jvm_boot_class(JNIEnv *env, const char *name) {
    return find_boot_class(env, name);
}

jclass jvm_find_class(JNIEnv *env, jclass *kept, const char *name) {
    if (!*kept) {
        jclass class = jvm_boot_class(env, name);
        (*env)->ExceptionClear(env);
        *kept = class ? (*env)->NewGlobalRef(env, class) : NULL;
        (*env)->DeleteLocalRef(env, class);
    }
    return *kept;
}

jthread jvm_current_thread(void) {
    jthread thread = NULL;
    (*jvmti)->GetCurrentThread(jvmti, &thread);
    return thread;
}

Address jvm_java_thread(JNIEnv *env, jthread thread) {
    return thread ? (Address)(*env)->GetLongField(env, thread, java_thread_field) : 0;
}

bool jvm_thread_is_virtual(JNIEnv *env, jthread thread) {
    static jclass virtual_class;
    return vm.virtual.vthread && !jvm_java_thread(env, thread) &&
           jvm_find_class(env, &virtual_class, "java/lang/VirtualThread") &&
           (*env)->IsInstanceOf(env, thread, virtual_class);
}

uint64_t jvm_thread_id(JNIEnv *env, jthread thread) {
    return (uint64_t)(*env)->GetLongField(env, thread, id_field);
}

static void read_property(const char *name, char *text, size_t capacity) {
    char *value = NULL;
    if ((*jvmti)->GetSystemProperty(jvmti, name, &value) == JVMTI_ERROR_NONE) {
        snprintf(text, capacity, "%s", value);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)value);
    }
}

bool jvm_open(JavaVM *java_vm, bool running, const jvmtiEventCallbacks *callbacks, Error *error) {
    the_vm = java_vm;
    was_running = running;
    if ((*the_vm)->GetEnv(the_vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK) {
        return fail(error, "this JVM has no JVMTI");
    }
    if (!load_layout(error)) {
        return false;
    }
    read_property("java.vm.version", facts.version, sizeof facts.version);
    if (running) {
        install_guard();
    }
    if (running && !code_init(error)) {
        return false;
    }
    compilers_init(facts.version, running);
    if (running) {
        debug_non_safepoints_watch();
    }
    facts.start_time = proc_start_time(0) / MILLISECOND;
    facts.instance = hash_word(clock_read(CLOCK_REALTIME), hash_word(0, clock_now())) >> 1;
    (*jvmti)->SetEventCallbacks(jvmti, callbacks, sizeof *callbacks);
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
    static _Atomic jfieldID field;
    if (!jvm_thread_is_virtual(env, thread)) {
        return thread;
    }
    if (!field) {
        field =
            (*env)->GetFieldID(env, (*env)->GetObjectClass(env, thread), "carrierThread", "Ljava/lang/Thread;");
        (*env)->ExceptionClear(env);
    }
    return field ? (*env)->GetObjectField(env, thread, field) : NULL;
}

/* Some programs wait until they are alone in their own group, so our thread must not join that. */
static void find_system_group(JNIEnv *env) {
    jint count = 0;
    jthreadGroup *groups = NULL;
    if ((*jvmti)->GetTopThreadGroups(jvmti, &count, &groups) == JVMTI_ERROR_NONE) {
        system_group = count ? (*env)->NewGlobalRef(env, groups[0]) : NULL;
        (*jvmti)->Deallocate(jvmti, (unsigned char *)groups);
    }
}

bool jvm_prepare(JNIEnv *env, Error *error) {
    jthread current = NULL;
    jclass thread_class = jvm_boot_class(env, "java/lang/Thread");
    java_thread_field = long_field(env, thread_class, "eetop");
    id_field = long_field(env, thread_class, "tid");
    name_field = id_field ? (*env)->GetFieldID(env, thread_class, "name", "Ljava/lang/String;") : NULL;
    (*env)->ExceptionClear(env);
    if (!java_thread_field || !name_field || (*jvmti)->GetCurrentThread(jvmti, &current) != JVMTI_ERROR_NONE) {
        return fail(error, "this JVM's layout is unknown: java.lang.Thread lacks %s",
                    name_field ? "eetop"
                    : id_field ? "a name of type String"
                               : "tid");
    }
    install_guard();
    if (!threads_init(jvm_java_thread(env, jvm_carrier_of(env, current)), (Address)env, error) ||
        (!was_running && !code_init(error))) {
        return false;
    }
    debug_non_safepoints_watch();
    find_system_group(env);
    read_property("java.vm.name", facts.name, sizeof facts.name);
    jvm_set_event(JVMTI_EVENT_THREAD_START, true);
    jvm_set_event(JVMTI_EVENT_THREAD_END, true);
    return true;
}

const JvmFacts *jvm_facts(void) {
    return &facts;
}

JvmIdentity jvm_identity(void) {
    return (JvmIdentity){getpid(), facts.start_time};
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

/* Not by GetThreadInfo, each call of which visits every thread, from JDK 21 on. */
void jvm_describe_thread(JNIEnv *env, jthread thread, JavaThreadVisitor visit) {
    jstring string = (*env)->GetObjectField(env, thread, name_field);
    const char *name = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    if (string && !name) {
        (*env)->ExceptionClear(env);
    }
    Address address = jvm_java_thread(env, thread);
    pid_t tid = tid_of(address);
    /* A thread clears its pointer before it is freed. If it is still set, the tid was read in time. */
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
    if ((*jvmti)->GetAllThreads(jvmti, &count, &threads) == JVMTI_ERROR_NONE) {
        for (jint i = 0; i < count; i++) {
            if (wanted(jvm_thread_tid(env, threads[i]))) {
                jvm_describe_thread(env, threads[i], visit);
            }
        }
        (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    }
    (*env)->PopLocalFrame(env, NULL);
}

JNIEnv *jvm_attach_daemon(const char *name) {
    JNIEnv *env = NULL;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, (char *)name, system_group};
    return (*the_vm)->AttachCurrentThreadAsDaemon(the_vm, (void **)&env, &arguments) == JNI_OK ? env : NULL;
}

void jvm_detach(void) {
    (*the_vm)->DetachCurrentThread(the_vm);
}
