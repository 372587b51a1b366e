#include "agent/probes/instrumentation.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/probes/native_methods.h"
#include "agent/probes/probe.h"
#include "agent/probes/redefined.h"
#include "base/message.h"

/* Global, because JVMTI's callbacks take no argument, and classes are restored after a stop. */
static struct {
    pthread_mutex_t lock; /* for changes to the rest */
    ProbeRequests wanted;
    size_t done;              /* how many of those are in the classes */
    atomic_bool is_restoring; /* the last run's probes are yet to be removed */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool is_retransforming;

bool instrumentation_prepare(JNIEnv *env, Error *error) {
    jvmtiCapabilities needed = {.can_retransform_classes = 1,
                                .can_generate_all_class_hook_events = 1,
                                .can_generate_native_method_bind_events = 1};
    return ((*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE ||
            fail(error, "methods can't be traced here: the JVM does not let classes be rewritten")) &&
           probe_define(env, error);
}

static Probes choose(void *serial, const MethodInfo *method) {
    Probes probes = targets_choose(method).probes;
    probes.serial = *(const uint16_t *)serial;
    return probes;
}

static void skip(void *unused, const MethodInfo *method, const char *reason) {
    (void)unused;
    notice_skipped(method, reason);
}

static void notice_skipped_class(Text name, const char *reason) {
    notice_skipped(&(MethodInfo){name, text_of(""), text_of(""), 0}, reason);
}

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *env, jclass old, jobject loader, const char *name,
                                  jobject domain, jint size, const unsigned char *bytes, jint *new_size,
                                  unsigned char **new_bytes) {
    (void)domain;
    Text file = {(const char *)bytes, (size_t)size}, class_name = name ? text_of(name) : classfile_name(file);
    Buffer probed = {0};
    /* Read before the targets, or a stop in between could give this recording's probes the next one's
     * serial. */
    uint16_t serial = probe_serial();
    bool is_target = !process.is_restoring && targets_have_class(class_name);
    bool changed = is_target && classfile_rewrite(file, &(ProbeSelector){choose, skip, &serial}, &probed);
    if (is_target) {
        targets_note_loaded(class_name);
    }
    if (changed) {
        redefined_note_ours(class_name);
    }
    if (old && !is_retransforming) {
        redefined_note_theirs(class_name);
    }
    if (changed && !probe_is_visible(env, loader)) {
        notice_skipped_class(class_name, "its class loader refuses java.lang.JplumbProbe");
    } else if (changed && (*jvmti)->Allocate(jvmti, (jlong)probed.size, new_bytes) == JVMTI_ERROR_NONE) {
        memcpy(*new_bytes, probed.data, probed.size);
        *new_size = (jint)probed.size;
    } else if (changed || probed.failed) {
        notice_skipped_class(class_name, "memory ran out; raise 'memlimit'");
    }
    buffer_free(&probed);
}

static void wrap_binding(jmethodID id, const MethodInfo *method, void *function) {
    (void)id;
    ProbeSet set = targets_choose(method);
    if (probes_are_any(&set.probes)) {
        *(void **)function = native_method_wrap(*(void **)function, method, &set);
    }
}

static bool is_our_own(void *function) {
    Dl_info theirs, ours;
    return dladdr(function, &theirs) && dladdr(&process, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jmethodID method, void *function,
                            void **new_function) {
    (void)env, (void)thread;
    jclass class = NULL;
    char *signature = NULL;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) == JVMTI_ERROR_NONE) {
        (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    }
    if (targets_have_class(class_name_in(signature)) && !is_our_own(function)) {
        method_visit(method, class_name_in(signature), wrap_binding, &function);
        *new_function = function;
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}

typedef struct {
    JNIEnv *env;
    jclass class;
    bool needs_rewriting;
    Buffer classes; /* global references to those that do */
} ClassScan;

/* Notes whether the class needs rewriting, or rebinds a native method. One that is not bound yet is handled by
 * on_bind later. */
static void scan_method(jmethodID id, const MethodInfo *method, void *argument) {
    ClassScan *scan = argument;
    ProbeSet set = targets_choose(method);
    if (!probes_are_any(&set.probes) || !(method->access & ACCESS_NATIVE)) {
        scan->needs_rewriting |= probes_are_any(&set.probes);
        return;
    }
    void *bound = method_native_function(scan->env, id), *real = native_method_unwrap(bound);
    real = real ? real : bound;
    void *wanted = process.is_restoring || !real || real == probe_unbound_function()
                       ? real
                       : native_method_wrap(real, method, &set);
    if (wanted != bound) {
        JNINativeMethod binding = {(char *)method->name.data, (char *)method->descriptor.data, wanted};
        (*scan->env)->RegisterNatives(scan->env, scan->class, &binding, 1);
        (*scan->env)->ExceptionClear(scan->env);
    }
}

static void skip_class(Text class_name, const char *reason) {
    if (!process.is_restoring) { /* probes that are left in do nothing */
        notice_skipped_class(class_name, reason);
    }
}

static void scan_class(JNIEnv *env, jclass class, Text name, void *argument) {
    ClassScan *scan = argument;
    jboolean can_change = false;
    if (!targets_have_class(name)) {
        return;
    }
    /* Linking changes bytecode in place, and a rewrite that copies it meanwhile crashes (JDK-8277444). */
    if (!class_link(env, class)) {
        skip_class(name, "the JVM can't link it");
        return;
    }
    scan->class = class;
    scan->needs_rewriting = false;
    class_visit_methods(class, name, scan_method, scan);
    targets_note_loaded(name);
    (*jvm_tool())->IsModifiableClass(jvm_tool(), class, &can_change);
    if (!scan->needs_rewriting || !can_change) {
        return;
    }
    if (redefined_by_another(name)) {
        skip_class(name, "another agent has changed it, and on this JDK rewriting it would undo that");
    } else if (buffer_reserve(&scan->classes, sizeof(jclass))) {
        buffer_append(&scan->classes, &(jclass){(*env)->NewGlobalRef(env, class)}, sizeof(jclass));
    }
}

/* One call for all classes costs one pause, but fails if the JVM refuses any of them. So on failure, bisect. */
static void retransform(const jclass *classes, size_t count) {
    jvmtiEnv *jvmti = jvm_tool();
    jvmtiError refusal = count ? (*jvmti)->RetransformClasses(jvmti, (jint)count, classes) : JVMTI_ERROR_NONE;
    if (!refusal || refusal == JVMTI_ERROR_WRONG_PHASE) { /* that one means that the JVM is exiting */
        return;
    }
    if (count > 1) {
        retransform(classes, count / 2);
        retransform(classes + count / 2, count - count / 2);
    } else {
        char *signature = NULL;
        (*jvmti)->GetClassSignature(jvmti, *classes, &signature, NULL);
        Message reason;
        message_set(&reason, "the JVM refuses to %s it, with JVMTI error %d",
                    process.is_restoring ? "restore" : "rewrite", refusal);
        notice_skipped_class(class_name_in(signature), reason.text);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    }
}

/* A retransform starts from the class's original bytes, so while the hook changes nothing this restores it. */
static void update_loaded_classes(JNIEnv *env, void *unused) {
    (void)unused;
    ClassScan scan = {env, .class = NULL};
    classes_visit(env, scan_class, &scan);
    jclass *classes = BUFFER_ITEMS(&scan.classes, jclass);
    is_retransforming = true;
    retransform(classes, BUFFER_COUNT(&scan.classes, jclass));
    is_retransforming = false;
    for (size_t i = 0; i < BUFFER_COUNT(&scan.classes, jclass); i++) {
        (*env)->DeleteGlobalRef(env, classes[i]);
    }
    if (scan.classes.failed) {
        notice("memory ran out, and some classes were left as they were; raise 'memlimit'");
    }
    buffer_free(&scan.classes);
}

void instrumentation_set_callbacks(jvmtiEventCallbacks *callbacks) {
    callbacks->ClassFileLoadHook = on_class_file;
    callbacks->NativeMethodBind = on_bind;
}

void instrumentation_add(const ProbeSet *set, const char *patterns) {
    ProbeRequests *wanted = &process.wanted;
    pthread_mutex_lock(&process.lock);
    if (wanted->count < MOST_PROBE_REQUESTS) {
        snprintf(wanted->patterns[wanted->count], PATH_MAX, "%s", patterns);
        wanted->sets[wanted->count++] = set;
    }
    pthread_mutex_unlock(&process.lock);
}

void instrumentation_remove_all(void) {
    pthread_mutex_lock(&process.lock);
    process.wanted.count = 0;
    process.is_restoring = process.done != 0;
    pthread_mutex_unlock(&process.lock);
    probe_next_serial();
}

bool instrumentation_is_behind(void) {
    pthread_mutex_lock(&process.lock);
    bool is_behind = process.is_restoring || process.wanted.count != process.done;
    pthread_mutex_unlock(&process.lock);
    return is_behind;
}

static void restore_classes(JNIEnv *env) {
    jvm_set_event(JVMTI_EVENT_NATIVE_METHOD_BIND, false);
    probe_as_boot_loader(env, update_loaded_classes, NULL);
    native_methods_disable();
    targets_set(NULL);
    pthread_mutex_lock(&process.lock);
    process.is_restoring = false;
    process.done = 0;
    pthread_mutex_unlock(&process.lock);
}

/* ClassFileLoadHook is never turned off. Without it, the next retransform by any agent would free a rewritten
 * class's original bytes, which another retransform may be waiting to read. It also shows us other agents'
 * changes. */
static void rewrite_classes(JNIEnv *env) {
    jvm_set_event(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, true);
    jvm_set_event(JVMTI_EVENT_NATIVE_METHOD_BIND, true);
    probe_as_boot_loader(env, update_loaded_classes, NULL);
    if (jvm_was_running()) {
        targets_check(env, false);
    }
}

void instrumentation_catch_up(JNIEnv *env) {
    if (process.is_restoring) {
        restore_classes(env);
    }
    pthread_mutex_lock(&process.lock);
    bool has_more = !process.is_restoring && process.wanted.count != process.done;
    if (has_more) {
        process.done = process.wanted.count;
        targets_set(&process.wanted);
    }
    pthread_mutex_unlock(&process.lock);
    if (has_more) {
        rewrite_classes(env);
    }
}
