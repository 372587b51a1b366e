/* The agent's helpers for JNI and JVMTI.
 *
 * Stacks are walked by reading the JVM's memory (agent/hotspot/). This folder is for what only a call into the
 * JVM can do. Such a call can block for as long as the JVM likes, as at a safepoint, so none is made in a
 * signal handler or on the writer thread.
 *
 *     jvm.c              the JVMTI environment, the JVM's identity, and Java threads
 *     classes.c          loaded classes and their methods
 *     fields.c           the offsets of the Java fields that agent/hotspot/ reads
 *     java_text.c        strings and exceptions for Java callers
 *     main_class.c       the application's main class
 *     notices.c          warnings that are logged later
 *     recompile.c        deoptimises methods, for `recompile`
 *     service_thread.c   our one thread that is attached to the JVM */
#pragma once

#include <jvmti.h>

#include "agent/buffer/thread_table.h"
#include "agent/writer/process_events.h"
#include "base/error.h"
#include "jfr/provenance.h"

/* Loads the JVM's layout and turns on DebugNonSafepoints. Works before the VM has initialised. `running` says
 * that the agent is being loaded into a JVM that is already running. */
bool jvm_open(JavaVM *java_vm, bool running, const jvmtiEventCallbacks *callbacks, Error *error);

/* Finds what the walker needs to know of threads and code, and enables thread events. Call on a Java thread
 * once the VM has initialised. */
bool jvm_prepare(JNIEnv *env, Error *error);

const JvmFacts *jvm_facts(void);
JvmIdentity jvm_identity(void);

/* Pushes a JNI local frame that is large enough for a reference to every class or thread. */
bool jvm_push_large_frame(JNIEnv *env);

/* The current address of a local reference's object. The collector can move it at any time. */
static inline uintptr_t address_of_object(jobject object) {
    return *(volatile uintptr_t *)(void *)object;
}

/* Whether the JVM was already running when the agent was loaded. */
bool jvm_was_running(void);

/* NULL on a thread that is not the JVM's. */
JNIEnv *jvm_current_env(void);

/* In bytes; 0 if unknown. What is used includes garbage. */
typedef struct {
    uint64_t used, committed, most;
} HeapUsage;

/* Call on a Java thread. */
HeapUsage jvm_heap_usage(void);

jvmtiEnv *jvm_tool(void);
void jvm_set_event(jvmtiEvent event, bool enabled);

/* A class of the boot loader, as a local reference. If it is NULL, an exception may be pending. */
jclass jvm_boot_class(JNIEnv *env, const char *name);

/* The same, cached in `kept` as a global reference. NULL if the lookup fails; the next call tries again. */
jclass jvm_find_class(JNIEnv *env, jclass *kept, const char *name);

/* The same, and says why it fails. */
jclass jvm_need_class(JNIEnv *env, jclass *kept, const char *name, Error *error);

/* If an exception is pending, clears it and describes it in `error`. */
bool jvm_take_exception(JNIEnv *env, Error *error);

jthread jvm_current_thread(void);
uint64_t jvm_thread_id(JNIEnv *env, jthread thread);
jstring jvm_thread_name(JNIEnv *env, jthread thread);
bool jvm_thread_is_virtual(JNIEnv *env, jthread thread);

/* The JavaThread of a platform thread that is running; else 0. */
uintptr_t jvm_java_thread(JNIEnv *env, jthread thread);

/* A virtual thread's carrier, or NULL while it is unmounted. For a platform thread, that thread. */
jthread jvm_carrier_of(JNIEnv *env, jthread thread);

/* The kernel's id of a platform thread that is running; else 0. */
pid_t jvm_thread_tid(JNIEnv *env, jthread thread);

typedef void (*JavaThreadVisitor)(const JavaThread *thread);

void jvm_describe_thread(JNIEnv *env, jthread thread, JavaThreadVisitor visit);

/* Describes each platform thread that `wanted` asks for. */
void jvm_describe_threads(JNIEnv *env, bool (*wanted)(pid_t tid), JavaThreadVisitor visit);

/* For a thread of our own. Attaching returns NULL if the JVM refuses. */
JNIEnv *jvm_attach_daemon(const char *name);
void jvm_detach(void);
